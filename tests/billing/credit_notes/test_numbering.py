import io

import pytest
from django.core.management import CommandError, call_command

from billing.credit_notes import numbering
from billing.models import Counter
from tests.kit.company import issued

pytestmark = pytest.mark.django_db
COUNTER = Counter.objects.filter(name=Counter.Name.CREDIT_NOTE)


def skip(number):
    call_command("skip_numbers", number, stdout=(output := io.StringIO()))
    return output.getvalue()


def test_skipped_numbers_are_not_given_out_again_and_leave_no_violation(reviewer):
    issued(reviewer)
    assert skip("cn-000004") == "Skipped CN-000002 to CN-000004.\n"
    assert skip("AR-000001") == "Skipped AR-000001.\n"
    assert issued(reviewer, customer="C-2").number == "CN-000005"
    assert [n for n in range(7) if numbering.is_skipped(f"CN-{n:06d}")] == [2, 3, 4]
    assert list(numbering.violations()) == []


def test_only_the_skipped_gap_is_accepted(reviewer):
    skip("CN-000002")
    COUNTER.update(value=3)
    assert list(numbering.violations()) == ["CN-000003 is missing from the numbering."]
    COUNTER.update(value=0)
    issued(reviewer)
    assert list(numbering.violations()) == [
        "CN-000001 did not come from the counter.",
        "The counter of CN numbers is back before numbers that were skipped.",
    ]


@pytest.mark.parametrize(
    ("number", "complaint"),
    [
        ("123", "not a number like"),
        ("CN-000002", "the next number is CN-000003"),
        ("CN-123000", "would skip 122,998 numbers"),
    ],
)
def test_a_wrong_number_skips_nothing(number, complaint):
    skip("CN-000002")
    with pytest.raises(CommandError, match=complaint):
        skip(number)
    assert COUNTER.get().value == 2
