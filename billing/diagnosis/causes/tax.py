"""The tax is at the wrong rate, on the wrong amount, or missing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from billing.diagnosis.cause import Cause, Stage
from billing.diagnosis.scene import Distortion, Effect, Scene
from billing.engine.records import AS_INVOICED, Invoice, LineKind, TaxRate
from billing.money import percent_text
from billing.sentences import Details, translatable

_BEFORE_DISCOUNT = {"taxes_before_discount": True}


def tax_codes_on(invoice: Invoice) -> set[str]:
    return {line.tax_code for line in invoice.lines if line.kind == LineKind.TAX and line.tax_code}


def _with(details: Details, **fields: Any) -> Distortion:
    return Distortion(details, basis=lambda basis: basis._replace(**fields))


def _percent(rates: Sequence[TaxRate]) -> str:
    return percent_text(sum((rate.rate for rate in rates), Fraction()))


def _region(scene: Scene) -> str:
    return scene.contract.customer.profile_on(scene.case.day).tax_region


def _rates_of(scene: Scene, regions: Iterable[str]) -> Iterator[Distortion]:
    """The line's tax code narrows them down. Without a tax line, no rate was used at all."""
    case, catalogue = scene.case, scene.contract.catalogue
    if not case.invoice.has_line(frozenset({LineKind.TAX})) or _region(scene) == AS_INVOICED:
        return
    stated = tax_codes_on(case.invoice)
    for region in regions:
        history = catalogue.tax_rates.get(region, ())
        sets: dict[tuple[TaxRate, ...], None] = {(rate,): None for rate in history}
        if case.basis.policy.several_tax_rates:
            sets = {catalogue.rates_on(region, rate.valid_from): None for rate in history}
        for rates in sets:
            if rates != case.basis.rates and stated in (set(), {rate.code for rate in rates}):
                details = {
                    "billed_percent": _percent(rates),
                    "right_percent": _percent(case.basis.rates),
                    "billed_region": region,
                    "region": _region(scene),
                    "period_date": case.day.isoformat(),
                }
                yield _with(details, rates=rates)


EXPIRED_TAX_RATE = Cause(
    "expired_tax_rate",
    "Tax rate out of date",
    proof="taxing at {billed_percent}, which was not in force, instead of {right_percent}",
    explanation=translatable(
        "We charged tax at {billed_percent}, but the rate on {period_date} was {right_percent}."
    ),
    suspect=lambda scene: _rates_of(scene, [_region(scene)]),
    stages=(Stage.TAX,),
)
WRONG_TAX_REGION = Cause(
    "wrong_tax_region",
    "Another region's tax",
    proof="taxing at {billed_percent} ({billed_region}) instead of {right_percent} ({region})",
    explanation=translatable(
        "We charged tax at {billed_percent}, the rate of another region. Your rate is "
        "{right_percent}."
    ),
    suspect=lambda scene: _rates_of(
        scene, sorted(scene.contract.catalogue.tax_rates.keys() - {_region(scene)})
    ),
    rests_on="tax region {region} on {period_date}",
    stages=(Stage.TAX,),
)


def _exemption_missed(scene: Scene) -> Iterator[Distortion]:
    case = scene.case
    if scene.contract.customer.profile_on(case.day).tax_exempt:
        tax = scene.money(case.invoice.sum_of(LineKind.TAX))
        yield _with({"tax_amount": tax, "period_date": case.day.isoformat()}, is_exempt=False)


TAX_EXEMPTION_IGNORED = Cause(
    "tax_exemption_ignored",
    "Exemption ignored",
    proof="charging {tax_amount} of tax to an exempt customer",
    explanation=translatable("We charged {tax_amount} of tax, although you are exempt."),
    suspect=_exemption_missed,
    rests_on="exempt from tax on {period_date}",
    stages=(Stage.TAX,),
)


def _on_the_subtotal(scene: Scene) -> Iterator[Distortion]:
    if scene.case.invoice.sum_of(LineKind.DISCOUNT):
        yield _with({}, policy=replace(scene.case.basis.policy, taxes_before_discount=True))


def _both_bases(effect: Effect) -> Details:
    return {
        "billed_base_amount": effect.scene.money(effect.after.tax_base),
        "right_base_amount": effect.scene.money(effect.before.tax_base),
    }


TAX_BEFORE_DISCOUNT = Cause(
    "tax_before_discount",
    "Taxed before the discount",
    proof="taxing {billed_base_amount} instead of the discounted {right_base_amount}",
    explanation=translatable(
        "We worked out the tax on {billed_base_amount}, before your discount, instead of on "
        "{right_base_amount}."
    ),
    suspect=_on_the_subtotal,
    describe=_both_bases,
    stages=(Stage.TAX,),
    convention=_BEFORE_DISCOUNT,
)


def _no_tax(scene: Scene) -> Iterator[Distortion]:
    if (rates := scene.case.basis.rates) and not scene.case.invoice.sum_of(LineKind.TAX):
        yield _with({"right_percent": _percent(rates)}, rates=())


TAX_OMITTED = Cause(
    "tax_omitted",
    "Tax left out",
    proof="leaving out the tax of {right_percent}",
    explanation=translatable("This invoice has no tax on it."),
    suspect=_no_tax,
    stages=(Stage.TAX,),
)
