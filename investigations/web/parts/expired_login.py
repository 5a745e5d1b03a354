"""A form sent after its login has expired: log in, come back to its page, and hear why.

desk.js keeps what was typed.
"""

from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.signals import user_logged_in
from django.contrib.auth.views import redirect_to_login
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.utils.http import url_has_allowed_host_and_scheme

_FLAG = "sent_a_form_too_late"


def intercept(request: HttpRequest, view: Any) -> HttpResponse | None:
    if request.method != "POST" or getattr(view, "csrf_exempt", False):  # Programs have tokens.
        return None
    if request.resolver_match and request.resolver_match.url_name in ("login", "logout"):
        return None
    if request.user.is_authenticated:
        return None
    request.session[_FLAG] = True
    messages.warning(request, "Your login has expired. Log in to go back to where you were.")
    return redirect_to_login(_page_behind(request))


def _page_behind(request: HttpRequest) -> str:
    """Never the form's own address, which may take nothing but a POST."""
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return "/"
    return urlsplit(referrer)._replace(scheme="", netloc="").geturl()


@receiver(user_logged_in)
def _explain(request: HttpRequest | None, **_: Any) -> None:
    if request and request.session.pop(_FLAG, False):
        messages.warning(request, "Your login had expired, so nothing was done. Please try again.")
