import io

import pytest
from django.core.management import call_command

from billing.credit_notes import issuing
from billing.errors import RefusedError
from billing.ledger.books import check_customer
from billing.models import Approval, AuditEntry, AuditText, CreditNote, FinanceSettings
from investigations.approval import decisions
from tests.kit.company import approve, by, drafted, fresh, issued, refused
from tests.kit.installation import COMPANY

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("empty", ["name", "address"])
def test_a_legal_note_waits_for_the_companys_details(reviewer, empty):
    FinanceSettings.objects.update(**{f"company_{empty}": " "})
    note = drafted()
    with pytest.raises(RefusedError, match=f"company's {empty}\\."):
        issuing.issue(note=note, account=check_customer(note.customer), **by(reviewer))
    with refused("company_details_missing"):
        approve(note, reviewer)
    assert not Approval.objects.exists()

    FinanceSettings.objects.update(**COMPANY)
    approve(note, reviewer)
    assert fresh(note).number == "CN-000001"


def test_an_approval_record_needs_no_company_details(reviewer):
    FinanceSettings.objects.update(company_name="", issues_documents=False)
    assert issued(reviewer).number == "AR-000001"


def test_a_reversal_is_a_legal_note_too(reviewer, manager):
    note = issued(reviewer)
    FinanceSettings.objects.update(company_name="")
    with refused("company_details_missing"):
        decisions.reverse(note=note, reason="Oops", **by(manager))


def test_a_typed_settlement_reference_can_be_erased(reviewer):
    decisions.settle(note=issued(reviewer), reference="To Jane Doe's account", **by(reviewer))

    def holders():
        models = (AuditEntry, AuditText, CreditNote)
        return [model for model in models if "Jane" in str(list(model.objects.values()))]

    assert holders() == [AuditText, CreditNote]
    call_command("erase_customer", "C-1", stdout=io.StringIO())
    assert holders() == []
