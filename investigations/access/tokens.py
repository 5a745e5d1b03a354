"""API tokens. Only a digest is stored: they are long and random, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime

from django.db import transaction

from billing import audit
from billing.errors import RefusedError
from billing.models import Customer
from investigations.models import ApiClient, ApiToken

Scope = ApiToken.Scope
DEFAULT_SCOPES = (Scope.DISPUTES, Scope.LOOKUPS, Scope.LEDGER)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def create_token(
    *,
    name: str,
    actor: audit.Actor,
    now: datetime,
    scopes: Sequence[str] = DEFAULT_SCOPES,
    customer: Customer | None = None,
) -> str:
    if not 0 < len(name := name.strip()) <= 100 or not name.isprintable():
        raise RefusedError("invalid_name", "A token's name is 1 to 100 printable characters.")
    if (Scope.MCP in scopes) != bool(customer) or (customer and set(scopes) != {Scope.MCP}):
        message = (
            "A token for one customer has the mcp scope alone, and that scope needs a customer."
        )
        raise RefusedError("invalid_scope", message)
    secret = f"bsl_{secrets.token_urlsafe(32)}"
    token = ApiToken.objects.create(
        client=ApiClient.objects.get_or_create(name=name)[0],
        digest=_digest(secret),
        prefix=secret[:10],
        scopes=sorted(set(scopes)),
        customer=customer,
        created_at=now,
    )
    data = {"client": name, "scopes": token.scopes}
    audit.record("token.created", actor=actor, now=now, subject=("token", str(token.pk)), data=data)
    return secret


@transaction.atomic
def revoke(*, token: ApiToken, actor: audit.Actor, now: datetime) -> None:
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=now):
        audit.record("token.revoked", actor=actor, now=now, subject=("token", str(token.pk)))


def find(secret: str) -> ApiToken | None:
    live = ApiToken.objects.select_related("client").filter(revoked_at=None)
    return next(iter(live.filter(digest=_digest(secret))), None)


def actor_of(token: ApiToken) -> audit.Actor:
    return audit.Actor(f"api:{token.client.name}")
