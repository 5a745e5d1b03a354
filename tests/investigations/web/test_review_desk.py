"""The review desk, in Chromium."""

import pytest

from billing.models import CreditNote
from tests.kit.company import drafted, fresh, investigated

pytestmark = pytest.mark.any_database


def test_a_draft_is_approved_and_its_dispute_investigated_again(desk_of, reviewer):
    note = drafted()
    desk = desk_of(reviewer, f"/admin/notes/{note.pk}/")
    desk.page.get_by_label("I confirm").check()
    desk.submit("Approve")
    desk.sees("Issued CN-000001")
    assert fresh(note).status == CreditNote.Status.ISSUED
    desk.page.goto(f"/admin/notes/{note.pk}/")
    assert desk.download("PDF").startswith(b"%PDF")
    desk.page.goto(f"/admin/disputes/{investigated().pk}/again/")
    desk.submit("Investigate again")
    desk.sees("Verdict")
