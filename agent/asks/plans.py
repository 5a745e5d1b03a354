"""Which plans a question about prices means."""

import re
from collections.abc import Sequence

from agent.tools.results import PlanRecord
from billing.engine.records import PriceModel


def named_in(text: str, plans: Sequence[PlanRecord]) -> list[PlanRecord]:
    text = text.casefold()

    def is_in(name: str) -> bool:
        name = name.casefold()
        edges = rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])"
        return not name.isdigit() and name in text and bool(name and re.search(edges, text))

    exactly = [plan for plan in plans if is_in(plan.name) or is_in(plan.id)]
    # "Pro" for "Pro (monthly)".
    return exactly or [plan for plan in plans if is_in(re.split(r"[ (_-]", plan.name)[0])]


def has_fixed_price(plan: PlanRecord) -> bool:
    return not plan.meter and plan.model != PriceModel.COMMITMENT
