import pytest

from billing.credit_notes import issuing
from billing.models import Approval, FinanceSettings
from tests.kit.company import approve, drafted, fresh, issued, refused
from tests.kit.installation import COMPANY

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("empty", ["name", "address"])
def test_a_legal_note_waits_for_the_companys_details(reviewer, empty):
    FinanceSettings.objects.update(**{f"company_{empty}": " "})
    note = drafted()
    assert f"company's {empty}." in issuing.obstacle(note).message
    with refused("company_details_missing"):
        approve(note, reviewer)
    assert not Approval.objects.exists()

    FinanceSettings.objects.update(**COMPANY)
    approve(note, reviewer)
    assert fresh(note).number == "CN-000001"


def test_an_approval_record_needs_no_company_details(reviewer):
    FinanceSettings.objects.update(company_name="", issues_documents=False)
    assert issued(reviewer).number == "AR-000001"
