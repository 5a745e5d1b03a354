"""An expected invoice, line by line, with its arithmetic."""

from collections.abc import Iterator
from decimal import Decimal

from agent.write_up.voice import Voice
from billing.diagnosis.expected_lines import ExpectedLine, PricedSlice
from billing.diagnosis.recomputation import KindComparison
from billing.sentences import translatable

_LINES = {
    "fee": translatable("{name}: {working} = {line_amount}"),
    "first_period": translatable("{name} from {start_date}: {working} = {line_amount}"),
    "unused_time": translatable(
        "Unused time on {name} from {start_date}: {working} = {line_amount}"
    ),
    "remaining_time": translatable(
        "Remaining time on {name} from {start_date}: {working} = {line_amount}"
    ),
    "used_time": translatable("{name} from {start_date} to {end_date}: {working} = {line_amount}"),
    "metered": translatable("{name} from {start_date} to {end_date}: {working} = {line_amount}"),
    "shortfall": translatable("{name}, what was short of {minimum_amount}: {line_amount}"),
    "one_off": translatable("One-off charge of {start_date}: {working} = {line_amount}"),
    "adjustment": translatable("Adjustment, as billed: {line_amount}"),
    "usage": translatable("Usage, as billed: {line_amount}"),
    "discount": translatable("Discount: {line_amount}"),
    "tax": translatable("Tax, {line_percent} of {base_amount}: {line_amount}"),
    "carried_tax": translatable("Tax: {line_amount}"),
    "included_tax": translatable("Tax included at {line_percent}: {line_amount}"),
}
_PERCENT_DISCOUNT = translatable("Discount, {line_percent} of {base_amount}: {line_amount}")
_KINDS = _LINES | {
    "recurring": translatable("Regular fee: {line_amount}"),
    "proration": translatable("Part-period charges: {line_amount}"),
    "one_off": translatable("One-off charges: {line_amount}"),
    "tax": _LINES["carried_tax"],
}
_SHARES = {
    "day": translatable("{used}/{length} days"),
    "second": translatable("{used}/{length} seconds"),
}


def breakdown(voice: Voice, lines: list[ExpectedLine], total: str) -> Iterator[str]:
    for line in lines:
        is_percent_discount = line.role == "discount" and line.percent
        text = voice.say(
            _PERCENT_DISCOUNT if is_percent_discount else _LINES[line.role],
            name=line.name,
            start_date=line.start_date,
            end_date=line.end_date,
            minimum_amount=line.minimum,
            working=_working(voice, line),
            line_amount=line.amount,
            line_percent=line.percent,
            base_amount=line.full_amount,
        )
        yield f"- {text}"
    yield "- " + voice.say(translatable("Total: {total_amount}"), total_amount=total)


def as_billed(voice: Voice, kinds: list[KindComparison], total: str) -> Iterator[str]:
    for kind in kinds:
        if Decimal(kind.billed):
            yield f"- {voice.say(_KINDS[kind.kind], line_amount=kind.billed)}"
    yield "- " + voice.say(translatable("Total: {total_amount}"), total_amount=total)


def _working(voice: Voice, line: ExpectedLine) -> str:
    if line.unit_price is None and not line.slices:
        return ""
    quantity = line.quantity or str(line.seats)
    terms = [term for each in line.slices for term in _terms(voice, each)]
    terms = terms or [f"{voice.units(quantity)} × {voice.money(line.unit_price or '0')}"]
    if line.minimum and line.is_minimum_on_top:
        terms.append(voice.money(line.minimum))
    working = " + ".join(terms)
    if line.minimum and not line.is_minimum_on_top:
        working = voice.say(translatable("{working}, raised to the minimum"), working=working)
    if line.coupon_inside:
        working += f" − {voice.money(line.coupon_inside)}"
    if line.unit:
        working = (
            f"({working})" if len(terms) > 1 or line.coupon_inside or line.minimum else working
        )
        working += f" × {voice.say(_SHARES[line.unit], used=line.used, length=line.length)}"
    if line.included:
        sentence = translatable("{all_units} units, with {included_units} included; {working}")
    elif len(line.slices) > 1 or any(each.package_size for each in line.slices):
        sentence = translatable("{all_units} units; {working}")
    else:
        return working
    return voice.say(sentence, all_units=quantity, included_units=line.included, working=working)


def _terms(voice: Voice, each: PricedSlice) -> Iterator[str]:
    units = voice.units(each.billed_units)
    if each.package_size:
        sentence = translatable("{count} × {package_price} for each {size_units} begun")
        yield voice.say(
            sentence, count=units, package_price=each.unit_price, size_units=each.package_size
        )
    else:
        yield f"{units} × {voice.money(each.unit_price)}"
    if each.flat_price:
        yield voice.money(each.flat_price)
