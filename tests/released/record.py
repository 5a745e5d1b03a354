"""Records what a release promises: its public names, and a home that it made.

Run it in a checkout of that release, with the folder to write to:

    PYTHONPATH=. python /path/to/record.py /path/to/tests/released/format_1
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path


def make_home():
    from django.contrib.auth.models import Group
    from django.utils import timezone

    from billing.audit import COMMAND_LINE, chain
    from billing.models import User
    from investigations import approval, roles
    from investigations.sweeps import checking
    from scenarios.generator import sets, stories
    from scenarios.generator.ledger import catalogue_rows
    from tests.kit import company

    users = {name: User.objects.create_user(name) for name in ("first", "second")}
    for user in users.values():
        user.groups.add(Group.objects.get(name=roles.FINANCE_MANAGER))

    company.load(catalogue_rows())
    for number, kind in enumerate(stories.FAULTY, 1):
        scenario = sets.scenario(kind, number)
        company.load(scenario.rows)
        company.investigated(scenario.dispute["message"], scenario.dispute["customer_id"])

    company.issued(users["first"], customer="issued")
    reversed_note = company.issued(users["first"], customer="reversed")
    approval.reverse(note=reversed_note, reason="A mistake.", **company.by(users["second"]))
    company.ask(company.drafted(customer="asking").disputes.get(), "Where is my credit?")

    for customer in ("forint-open", "forint-issued"):
        company.load(in_forints(company.ledger(customer)))
        note = company.investigated(customer=customer).current_notes()[0]
    company.approve(note, users["first"])

    run = checking.start(actor=COMMAND_LINE, now=timezone.now(), wake=False)
    for chunk in run.chunks.all():
        checking.run_chunk(chunk.pk)
    chain.seal(thorough=True)


def in_forints(tables):
    """Ten seats at 499 with 27% tax, rounded to whole forints. February's are billed at 599."""
    tables["plans"] = [tables["plans"][0] | {"id": "forint", "unit_price": 499, "currency": "HUF"}]
    tables["tax_rates"] = [{"code": "HU", "region": "HU", "rate": "0.27", "valid_from": "2020-01-01"}]  # fmt: skip
    tables["customers"][0] |= {"currency": "HUF", "tax_region": "HU"}
    tables["subscription_events"][0]["plan_id"] = "forint"
    for index, (price, tax) in enumerate([(499, 1347), (599, 1617), (499, 1347)]):
        net = 10 * price
        tables["invoices"][index] |= {"subtotal": net, "discount": 0, "tax": tax, "total": net + tax, "currency": "HUF"}  # fmt: skip
        tables["invoice_lines"][2 * index] |= {"unit_amount": price, "amount": net}
        tables["invoice_lines"][2 * index + 1] |= {"amount": tax, "tax_code": "HU"}
        tables["payments"][index]["amount"] = net + tax
    return tables


def stored_rows():
    from django.apps import apps
    from surface import PACKAGES

    return {
        model._meta.label: list(model.objects.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.proxy
        and (model._meta.app_label in PACKAGES or model._meta.label == "auth.Group")
    }


def main(folder):
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)
    make_home()

    from surface import surface

    from billing.audit import chain
    from investigations.models import Dispute
    from investigations.reports import report_on

    home = {
        "rows": stored_rows(),
        "audit_heads": chain.heads_file().read_text(),
        "reports": [report_on(each.pk) for each in Dispute.objects.order_by("pk")],
    }
    folder.mkdir(exist_ok=True)
    for name, value in (("home", home), ("surface", surface())):
        text = json.dumps(value, default=str, indent=0, sort_keys=True)
        (folder / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"BILLSLEUTH_HOME": scratch, "DJANGO_SETTINGS_MODULE": "billsleuth_site.settings"}  # fmt: skip
        main(Path(sys.argv[1]))
