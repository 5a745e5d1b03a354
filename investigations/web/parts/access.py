from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from billing import audit
from billing.models import User

View = Callable[..., HttpResponseBase]


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def actor_of(request: HttpRequest) -> audit.Actor:
    return audit.Actor.of(user_of(request))


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    """The site's 403 handler, so that no refused page or action escapes the audit log."""
    if request.user.is_authenticated:
        audit.record(
            "attempt.refused",
            actor=actor_of(request),
            now=timezone.now(),
            subject=("page", request.path),
            data={"attempt": request.method, "code": "not_permitted"},
        )
    return render(request, "403.html", status=403)


def requires(*permissions: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not user_of(request).has_perms(permissions):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return login_required(guarded)

    return decorate
