"""Numbers without gaps, but for those that a restored backup has lost and a person has skipped."""

import re
from collections.abc import Iterator
from datetime import datetime

from django.db import transaction

from billing import audit
from billing.errors import RefusedError
from billing.models import AuditEntry, Counter, CreditNote
from billing.text import shortened

# Approval records count apart, so that they leave no gap among the legal documents.
NUMBER_PREFIXES = {Counter.Name.CREDIT_NOTE: "CN", Counter.Name.APPROVAL_RECORD: "AR"}
MAX_SKIPPED = 10_000  # At once. A skip cannot be undone, and a larger one is likely a typing error.
_SKIPPED = "numbers.skipped"


def take(*, is_legal_document: bool) -> str:
    name = Counter.Name.CREDIT_NOTE if is_legal_document else Counter.Name.APPROVAL_RECORD
    counter = Counter.objects.select_for_update().get(name=name)
    counter.value += 1
    counter.save()
    return _number(name, counter.value)


@transaction.atomic
def skip_to(*, number: str, actor: audit.Actor, now: datetime) -> list[str]:
    """Moves the counter to the last number that was given out, and returns those passed over."""
    if not (parsed := _parse(number.strip().upper())):
        raise RefusedError(
            "not_a_number", f"{shortened(number)} is not a number like CN-000123 or AR-000123."
        )
    name, last = parsed
    counter = Counter.objects.select_for_update().get(name=name)
    following = _number(name, counter.value + 1)
    if last <= counter.value:
        raise RefusedError("nothing_to_skip", f"Nothing to skip: the next number is {following}.")
    if last - counter.value > MAX_SKIPPED:
        raise RefusedError(
            "too_many",
            f"That would skip {last - counter.value:,} numbers, from {following}. "
            f"If you mean it, skip {MAX_SKIPPED:,} at a time.",
        )
    skipped = [_number(name, serial) for serial in range(counter.value + 1, last + 1)]
    data = {"first": counter.value + 1, "last": last}
    audit.record(_SKIPPED, actor=actor, now=now, subject=("counter", name), data=data)
    counter.value = last
    counter.save()
    return skipped


def is_skipped(number: str) -> bool:
    """Such a number is that of a note which we issued and no longer hold."""
    parsed = _parse(number)
    return parsed is not None and any(parsed[1] in gap for gap in _gaps(parsed[0]))


def violations() -> Iterator[str]:
    for name, prefix in NUMBER_PREFIXES.items():
        numbers = CreditNote.objects.filter(number__startswith=f"{prefix}-")
        found = set(numbers.values_list("number", flat=True))
        counted = range(1, Counter.objects.get(name=name).value + 1)
        expected = {_number(name, serial) for serial in set(counted).difference(*_gaps(name))}
        for number in sorted(expected - found):
            yield f"{number} is missing from the numbering."
        for number in sorted(found - expected):
            yield f"{number} did not come from the counter."
        if any(gap[-1] not in counted for gap in _gaps(name)):
            yield f"The counter of {prefix} numbers is back before numbers that were skipped."


def _gaps(name: Counter.Name) -> list[range]:
    """The audit log is their record, because nobody can change it."""
    entries = AuditEntry.objects.filter(subject_id=name, action=_SKIPPED)
    return [range(d["first"], d["last"] + 1) for d in entries.values_list("data", flat=True)]


def _number(name: Counter.Name, serial: int) -> str:
    return f"{NUMBER_PREFIXES[name]}-{serial:06d}"


def _parse(number: str) -> tuple[Counter.Name, int] | None:
    for name, prefix in NUMBER_PREFIXES.items():
        if match := re.fullmatch(rf"{prefix}-([0-9]{{6,12}})", number):
            return name, int(match[1])
    return None
