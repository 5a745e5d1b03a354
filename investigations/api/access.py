"""Who is calling, what their token allows, and how often."""

import logging
import time
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.cache import cache
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from investigations.access import tokens
from investigations.models import ApiToken

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60


def token_of(request: Request) -> ApiToken:
    token: Any = request.auth
    assert isinstance(token, ApiToken)
    return token


class BearerAuthentication(BaseAuthentication):
    """A token is no user, so it can never hold the permission to approve."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, ApiToken] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if (token := tokens.find(secret.strip())) is None:
            raise AuthenticationFailed("This token is unknown or revoked.")
        return AnonymousUser(), token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasScope(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        if request.auth is None:
            return False
        if view.scope not in token_of(request).scopes:
            raise PermissionDenied(f"This token lacks the {view.scope} scope.")
        return True


def _count(key: str) -> int:
    try:
        return cache.incr(key)
    except ValueError:  # The minute's first request.
        return 1 if cache.add(key, 1, WINDOW_SECONDS * 2) else cache.incr(key)


class TokenThrottle(BaseThrottle):
    """A counter a minute. DRF's own keeps a list of times, which is slow at this rate."""

    def allow_request(self, request: Request, view: Any) -> bool:
        if request.auth is None:
            return True
        key = f"rate:{token_of(request).pk}:{int(time.time()) // WINDOW_SECONDS}"
        try:
            return _count(key) <= int(settings.BILLSLEUTH_API_RATE)
        except Exception as error:  # Losing a complaint is worse than taking too many.
            logger.warning("The rate limit is not being enforced: %r", error)
            return True

    def wait(self) -> float:
        return max(WINDOW_SECONDS - 1 - time.time() % WINDOW_SECONDS // 1, 1)
