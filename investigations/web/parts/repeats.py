"""A double click sends a form twice, and the browser shows only the second answer.

So the second request waits for the first, does nothing itself, and gets the same answer.
"""

import hashlib
import time
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.utils import timezone

from investigations.models.submissions import Submission
from investigations.web.parts.access import View, user_of

REPEATS_WITHIN = timedelta(seconds=10)
# After this long, a request that never finished is taken to have died with its process.
ABANDONED_AFTER = timedelta(minutes=2)


def once(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.method != "POST" or _has_a_password(request):
            return view(request, *args, **kwargs)
        submission = _claim_or_await(request)
        if submission.location:
            _tell(request, submission.messages)
            return HttpResponseRedirect(submission.location)
        response = None
        try:
            response = view(request, *args, **kwargs)
        finally:
            _finish(submission, request, response)
        return response

    return guarded


def _has_a_password(request: HttpRequest) -> bool:
    """A quick digest of one must not be stored."""
    return any("password" in name for name in request.POST)


def _digest(request: HttpRequest) -> str:
    """The fields include the CSRF token, which differs each time that a form is shown."""
    digest = hashlib.sha256(ascii((request.get_full_path(), list(request.POST.lists()))).encode())
    for name in request.FILES:
        for file in request.FILES.getlist(name):
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
    return digest.hexdigest()


def _claim_or_await(request: HttpRequest) -> Submission:
    user, digest = user_of(request), _digest(request)
    while True:
        now = timezone.now()
        earlier = ~Q(digest=digest) & ~Q(location="")
        Submission.objects.filter(earlier | Q(expires_at__lt=now), user=user).delete()
        submission, is_first = Submission.objects.get_or_create(
            user=user, digest=digest, defaults={"expires_at": now + ABANDONED_AFTER}
        )
        if is_first or submission.location:
            return submission
        time.sleep(0.1)


def _finish(
    submission: Submission, request: HttpRequest, response: HttpResponseBase | None
) -> None:
    """Only what worked is kept, so that a refusal can be tried again."""
    claimed = Submission.objects.filter(pk=submission.pk)
    if isinstance(response, HttpResponseRedirect):
        told = [(each.level, str(each.message)) for each in messages.get_messages(request)]
        _tell(request, told)
        if all(level < messages.ERROR for level, _ in told):
            expires_at = timezone.now() + REPEATS_WITHIN
            claimed.update(location=response.url, messages=told, expires_at=expires_at)
            return
    claimed.delete()


def _tell(request: HttpRequest, told: list[tuple[int, str]]) -> None:
    list(messages.get_messages(request))  # Reading them drops them, so none is shown twice.
    for level, text in told:
        messages.add_message(request, level, text)
