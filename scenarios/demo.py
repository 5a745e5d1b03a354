"""A small company to look around in."""

import tempfile
from datetime import datetime
from pathlib import Path

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.db import transaction

from billing.audit import COMMAND_LINE, Actor
from billing.importers.ledger import import_ledger
from billing.models import FinanceSettings, User
from investigations.access import roles
from investigations.disputes.filing import Complaint, file_dispute, find_customer
from investigations.models import Dispute
from scenarios.generator import sets, stories

LOGINS = {
    "support": roles.SUPPORT,
    "reviewer1": roles.REVIEWER,
    "reviewer2": roles.REVIEWER,
    "manager": roles.FINANCE_MANAGER,
    "auditor": roles.AUDITOR,
}
SEED = 11
CONTRACTS = (
    *("usage_counted_twice", "item_not_removed", "tiers_misapplied:seats", "missing_invoice"),
    *("usage_wrong_period", "right_consolidated", "credited_on_next", "usage_not_billed"),
    *("proration_missing_credit:never_issued", "included_ignored", "right_tiers", "overcollected"),
)
# Left unfiled, for the visitor to try.
TRY_CUSTOMER = "C-0001"
TRY_MESSAGE = "Our last few bills look too high. Can you check?"


@transaction.atomic
def install(*, password: str, now: datetime) -> None:
    kinds = ["timezone_change_date", *stories.KINDS, *stories.FAULTY]
    scenarios = [sets.scenario(kind, number, SEED) for number, kind in enumerate(kinds, 1)]
    first = len(scenarios) + 1
    contracts = [sets.contract_scenario(kind, n, SEED) for n, kind in enumerate(CONTRACTS, first)]
    with tempfile.TemporaryDirectory(prefix="demo-ledger-") as folder:
        sets.write_set(Path(folder), [*scenarios, *contracts])
        import_ledger(path=Path(folder, "ledger"), actor=COMMAND_LINE, now=now)
    FinanceSettings.objects.update(
        company_name="Demo Software Ltd", company_address="1 Example Street"
    )

    hashed = make_password(password)
    for username, role in LOGINS.items():
        User.objects.create(username=username, password=hashed).groups.add(
            Group.objects.get(name=role)
        )
    support = Actor.of(User.objects.get(username="support"))
    # The other accounts have not complained, so that a sweep has something new to find.
    for scenario in [*scenarios[1 : len(stories.KINDS) + 1 : 2], *contracts[::2]]:
        request = scenario.dispute
        complaint = Complaint(
            customer=find_customer(customer_id=request["customer_id"]),
            message=request["message"],
            received_at=datetime.fromisoformat(request["received_at"]),
        )
        file_dispute(complaint=complaint, source=Dispute.Source.FORM, actor=support, now=now)
