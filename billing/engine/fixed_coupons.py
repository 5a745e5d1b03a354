"""A fixed coupon is owed once at each renewal, on whichever of that day's invoices took it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from billing.engine.charges import Charge
from billing.engine.pricing import Discount
from billing.engine.records import Invoice, LineKind
from billing.engine.totals import Basis, total_up

Unshared = tuple[Invoice, Sequence[Charge], Basis]


def share_out(
    bills: Sequence[Unshared], subscription_id: str, *, is_owed: bool
) -> Iterator[tuple[int, Basis]]:
    """New bases, by index. Between renewals it is not owed, but a system may give it."""
    if not bills or (is_owed and len(bills) == 1):
        return
    whole = sum(c.amount for c in bills[0][2].coupons if _is_fixed(c, subscription_id))
    if not whole:
        return
    found = [_taken_on(bill, subscription_id, whole) for bill in bills]
    shares = [share or 0 for share in found]
    if is_owed and (rest := whole - sum(shares)) > 0:

        def likelihood(index: int) -> tuple[int, bool, int]:
            return shares[index], found[index] is None, sum(c.amount for c in bills[index][1])

        shares[max(range(len(bills)), key=likelihood)] += rest
    for index, share in enumerate(shares):
        is_unknown = found[index] is None and not is_owed
        yield index, _limited(bills[index][2], subscription_id, whole if is_unknown else share)


def _is_fixed(coupon: Discount, subscription_id: str) -> bool:
    return coupon.rate is None and coupon.subscription_id == subscription_id


def _limited(basis: Basis, subscription_id: str, share: int) -> Basis:
    coupons = []
    for coupon in basis.coupons:
        if _is_fixed(coupon, subscription_id):
            coupon = coupon._replace(amount=min(coupon.amount, share))
            share -= coupon.amount
            if not coupon.amount:
                continue
        coupons.append(coupon)
    return basis._replace(coupons=coupons)


def _taken_on(bill: Unshared, subscription_id: str, whole: int) -> int | None:
    """The most of it that gives the invoice's discount, or None if nothing does."""
    invoice, charges, basis = bill
    billed = -invoice.sum_of(LineKind.DISCOUNT)

    def discount_with(share: int) -> int:
        return total_up(charges, _limited(basis, subscription_id, share)).discount

    if billed and discount_with(whole) == billed:
        return whole
    share = bisect_left(range(whole + 1), billed, key=discount_with)
    return share if share <= whole and discount_with(share) == billed else None
