"""Runs the small ledgers that the first release got wrong, as their user would."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Action, overcharge, undercharge, and what the internal note must show.
RIGHT = {
    "ramp-step-on-renewal-day": ("explain_only", "0.00", "0.00", "No error"),
    "seat-cut-at-renewal-called-correct": ("credit_note", "400.00", "0.00", "Seat change ignored"),
    "discount-and-setup-fee": (None, "0.00", "0.00", ""),
    "already-credited-on-next-invoice": ("escalate", "0.00", "0.00", "adjustment on BAL-3"),
    "double-payment-carried-forward": ("escalate", "0.00", "0.00", "adjustment on DUP-3"),
    "transfer-for-three-invoices": (None, "0.00", "0.00", ""),
    "sla-credit-swallows-overcharge": ("credit_note", "100.00", "0.00", "Wrong price"),
    "add-on-invoice-called-duplicate": ("escalate", "0.00", "0.00", "records do not hold"),
    "immediate-cancellation": ("credit_note", "258.06", "0.00", "Unused time not credited"),
    "usage-line-does-not-multiply": ("escalate", "0.00", "0.00", "2,400.00, but 12,000 × 0.02"),
    "month-never-invoiced": ("explain_only", "0.00", "500.00", "Invoice never issued"),
}

folders, missed = sorted(Path(sys.argv[1]).iterdir()), []
with tempfile.TemporaryDirectory() as home:

    def run(*arguments):
        environment = os.environ | {"BILLSLEUTH_HOME": home}
        return subprocess.check_output(["billsleuth", *arguments], env=environment, text=True)

    run("migrate")
    # Their ids differ, so they can share the books. One process imports all, which is quicker.
    imports = (f"call_command('import_ledger', {str(each / 'ledger')!r})" for each in folders)
    run("shell", "-c", "\n".join(["from django.core.management import call_command", *imports]))
    tickets = Path(home, "tickets.jsonl")
    tickets.write_text("".join((each / "ticket.jsonl").read_text() for each in folders))
    reports = map(json.loads, run("investigate", "--batch", tickets).splitlines())

for folder, report in zip(folders, reports, strict=True):
    action, overcharge, undercharge, shown = RIGHT[folder.name]
    found = (action and report["action"], report["overcharge"], report["undercharge"])
    if found != (action, overcharge, undercharge) or shown not in report["internal_note"]:
        missed.append(folder.name)
        print(report["action"], report["internal_note"])
print(f"ledger cases: {len(folders) - len(missed)}/{len(folders)}; missed {missed}")
sys.exit(bool(missed))
