"""Invoices with any tax on them, and what their credit notes say."""

import shutil
import subprocess
from decimal import Decimal

from billing.credit_notes.document import document_of
from billing.models import BillingPolicy
from tests.kit.company import ledger, payment
from tests.kit.installation import require


def taxed(rates, *, billed, net="100.00", agreed="100.00", elsewhere=None, inclusive=False, label="Tax", **customer):  # fmt: skip
    """January alone: one seat at `agreed`, billed at `net` with the `billed` tax for each code."""
    BillingPolicy.objects.update(several_tax_rates=len(rates) > 1, tax_inclusive=inclusive)
    tables = ledger(seats=1, billed_price=net, months=(1,))
    tables["plans"][0]["unit_price"] = agreed
    tables["customers"][0] |= customer
    tables["tax_rates"] = [
        {"code": code, "region": region, "rate": rate, "valid_from": "2020-01-01"}
        for region, its_rates in (("A", rates), ("B", elsewhere or {}))
        for code, rate in its_rates.items()
    ]
    tax = sum(map(Decimal, billed.values()))
    total = str(Decimal(net) + (0 if inclusive else tax))
    fee, tax_line = tables["invoice_lines"][:2]
    return tables | {
        "invoices": [tables["invoices"][0] | {"tax": str(tax), "total": total}],
        "payments": [payment("C-1/1", total)],
        "invoice_lines": [fee]
        + [
            tax_line | {"id": f"T{code}", "tax_code": code, "amount": amount, "description": label}
            for code, amount in billed.items()
        ],
    }


def lines_on(note):
    return [
        (line.description, str(line.net), [(tax.percent, str(tax.amount)) for tax in line.taxes])
        for line in document_of(note).lines
    ]


def poppler(program, pdf, *options):
    require(shutil.which(program), f"{program} (poppler-utils) is not installed")
    return subprocess.run([program, *options], input=pdf, capture_output=True, check=True).stdout


def text_of(pdf):
    """Without spaces and direction marks, which the reader puts in as it likes."""
    text = poppler("pdftotext", pdf, "-raw", "-", "-").decode()
    return "".join(each for each in text if each.isprintable() and not each.isspace())
