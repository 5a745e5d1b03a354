"""One Stripe subscription as ledger rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from zlib import crc32

from billing.engine.records import EventType
from billing.importers.stripe import shapes, terms
from billing.importers.stripe.known import DERIVED, Known, Row, moment
from billing.models import Origin


class History:
    def __init__(
        self, id_: str, customer: str, invoices: Sequence[shapes.Invoice], known: Known
    ) -> None:
        self.id, self.customer, self.invoices, self.known = id_, customer, invoices, known
        self.latest = known.get(shapes.Subscription, id_)
        events = known.of(shapes.SubscriptionEvent, customer)
        self.events = [event for event in events if event.subscription.id == id_]

        self.changes: list[terms.Change] = []
        self.origin = Origin.REBUILT
        if self._has_one_plain_item():
            rebuilt = terms.rebuilt(invoices, known, self.latest.anchor if self.latest else None)
            reported = terms.reported(self.events, self.latest, known)
            billed_until = max((invoice.created for invoice in invoices), default=0)
            self.changes = terms.combined(rebuilt, reported, billed_until) or self._unbilled()
            if reported and reported[0].at <= self.changes[0].at + terms.LAG_SECONDS:
                self.origin = Origin.STRIPE_EVENT

    def _has_one_plain_item(self) -> bool:
        counts = [
            sum(line.is_fee and bool(self.known.months_of(line.price)) for line in invoice.billed)
            for invoice in self.invoices
        ]
        if self.latest:
            counts.append(len(terms.plain_seats(self.latest.seats, self.known)))
        return max(counts, default=0) <= 1

    def _unbilled(self) -> list[terms.Change]:
        if self.latest is None:
            return []
        seats = terms.plain_seats(self.latest.seats, self.known)
        return [terms.Change(self.latest.start, each, anchor=self.latest.anchor) for each in seats]

    @cached_property
    def start(self) -> int:
        if self.changes:
            return self.changes[0].at
        return self.latest.start if self.latest else self.invoices[0].created

    def row(self) -> Row:
        trial_end = self.latest and self.latest.trial_end
        # A trial that was added later must not reach back over periods that were paid for.
        if trial_end and self.latest and (self.latest.trial_start or 0) > self.start + 60:
            trial_end = None
        return {
            "id": self.id,
            "customer_id": self.customer,
            "start_date": moment(self.start).date(),
            "trial_end": moment(trial_end).date() if trial_end else None,
            "policy": "stripe",
        }

    def event_rows(self) -> Iterator[Row]:
        if not self.changes:
            return
        for before, change in zip([None, *self.changes], self.changes, strict=False):
            yield self._event(
                self._type_of(before, change),
                change.at,
                plan_id=change.seats[0],
                quantity=change.seats[1],
                billing=change.billing,
                anchor_at=None if change.anchor is None else moment(change.anchor),
            )
        for coupon, first, last in self.coupon_runs:
            yield self._event(EventType.APPLY_COUPON, first, coupon_id=coupon.id)
            if last:
                yield self._event(EventType.REMOVE_COUPON, last, coupon_id=coupon.id)
        if latest := self.latest:
            ends_at = latest.ends_at or (latest.period_end if latest.cancel_at_period_end else 0)
            if ends_at:
                # Ending at a period's end is a second too early for the renewal.
                was_renewed = not latest.cancel_at_period_end and ends_at == latest.period_start
                yield self._event(EventType.CANCEL, ends_at - (not was_renewed))

    def _type_of(self, before: terms.Change | None, change: terms.Change) -> EventType:
        if before is None:
            return EventType.CREATE
        old, new = (self.known.get(shapes.Price, each.seats[0]) for each in (before, change))
        if not old or not new or old.id == new.id:
            return EventType.QUANTITY_CHANGE
        is_dearer = (new.unit_amount or 0) >= (old.unit_amount or 0)
        return EventType.UPGRADE if is_dearer else EventType.DOWNGRADE

    def _event(self, type_: EventType, at: int, **fields: object) -> Row:
        id_ = ":".join(map(str, (self.id, at, type_, *fields.values())))
        return {
            "id": f"{DERIVED}{self.id}:{at}:{crc32(id_.encode()):08x}",
            "subscription_id": self.id,
            "type": type_,
            "effective_at": moment(at),
            **fields,
        }

    @cached_property
    def coupon_runs(self) -> list[tuple[shapes.Coupon, int, int | None]]:
        """A discount holds from its start until its end, or else for as long as it was seen."""
        sightings: dict[str, list[int]] = {}
        for invoice in self.invoices:
            starts = [line.start for line in invoice.billed if line.is_fee] or [invoice.created]
            for share in invoice.discount_amounts if invoice.subtotal else ():  # Not a trial's.
                sightings.setdefault(share.discount, []).append(max(starts))
        billed = {id_: list(times) for id_, times in sightings.items()}
        for event in self.events:
            for id_ in event.subscription.discount_ids:
                sightings.setdefault(id_, []).append(event.created)
        current = self.latest.discount_ids if self.latest else set()

        runs: list[tuple[shapes.Coupon, int, int | None]] = []
        for id_ in sorted({*sightings, *current}):
            discount = self.known.get(shapes.Discount, id_)
            coupon = self.plain_coupon(id_)
            if not discount or not coupon or (coupon.duration == "once" and id_ not in billed):
                continue
            times = sightings.get(id_, [])
            first = min([discount.start, *billed.get(id_, ())]) - 1
            if coupon.duration == "once":
                runs.append((coupon, billed[id_][0] - 1, billed[id_][0] + 1))
                continue
            seen_until = max([*times, self.known.as_of[self.id]] if id_ in current else times) + 1
            is_still_there = id_ in current and not self._is_billed_without(id_, after=seen_until)
            ends = [
                *([discount.end - 1] if discount.end else []),
                *([] if is_still_there else [seen_until]),
            ]
            runs.append((coupon, first, min(ends, default=None)))
        return runs

    def _is_billed_without(self, discount_id: str, after: int) -> bool:
        """An invoice newer than all word of the discount may simply know better."""
        return any(
            invoice.created > after + terms.LAG_SECONDS
            and discount_id not in {share.discount for share in invoice.discount_amounts}
            for invoice in self.invoices
        )

    def plain_coupon(self, discount_id: str) -> shapes.Coupon | None:
        discount = self.known.get(shapes.Discount, discount_id)
        coupon = discount and not discount.item and self.known.get(shapes.Coupon, discount.coupon)
        return coupon if coupon and not coupon.only_products else None
