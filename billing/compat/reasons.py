"""The released `observe`, whose argument was called `setting`."""

from billing.diagnosis.invoice_context import InvoiceContext
from billing.diagnosis.reasons import observations_in
from billing.sentences import Details


def observe(setting: InvoiceContext) -> dict[str, Details]:
    return observations_in(setting)
