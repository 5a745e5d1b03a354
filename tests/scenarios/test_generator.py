from collections import Counter
from decimal import Decimal

import pytest

from agent.intake import AskKind
from billing.diagnosis.causes import CAUSES
from scenarios.generator import customers, self_check, sets


@pytest.fixture(scope="module")
def standard():
    return sets.generate("standard")


def test_the_sets_have_every_cause_and_the_standard_one_a_fifth_of_right_bills(standard):
    causes = Counter(cause for each in standard for cause in each.answer["root_causes"])
    assert len(standard) >= 100
    on_contracts = {c for each in sets.generate("contracts") for c in each.answer["root_causes"]}
    assert set(causes) | on_contracts == {*CAUSES, "no_error"}
    assert causes["no_error"] == len(standard) / 5
    assert {each.dispute["persona"] for each in standard} == set(customers.PERSONAS)


def test_the_seed_fixes_the_set():
    assert (
        sets.generate("hard", 12) == sets.generate("hard", 12) != sets.generate("hard", 12, seed=2)
    )


def test_the_split_is_stratified_and_ignores_order(standard):
    answers = [each.answer for each in standard]
    holdout = sets.holdout_of(answers)
    assert holdout == sets.holdout_of(answers[::-1])
    assert len(holdout) == 0.3 * len(answers)
    held = Counter(each["kind"] for each in answers if each["external_id"] in holdout)
    for kind, count in Counter(each["kind"] for each in answers).items():
        assert abs(held[kind] - 0.3 * count) <= 1


def test_the_self_check_notices_an_answer_that_is_one_unit_off(standard):
    for each in (each for each in standard if each.answer["credit_notes"]):
        note = each.answer["credit_notes"][0]
        wrong = note | {"amount": str(Decimal(note["amount"]) + 1)}
        with pytest.raises(self_check.SelfCheckError):
            self_check.check(each.rows, each.answer | {"credit_notes": [wrong]})


def test_customers_never_see_the_answer(standard):
    for each in standard:
        assert not [cause for cause in CAUSES if cause in str(each.dispute)]
        assert set(each.dispute["knows"]) <= {
            "amount",
            "month",
            "day",
            "invoice",
            "demand",
            "language",
            "sees_two_charges",
            "says_cancelled",
        }


def test_each_language_has_tickets_that_the_books_answer_and_tickets_for_a_person():
    answers = [each.answer for each in sets.generate("tickets")]
    assert len(answers) == sets.SIZES["tickets"]
    assert len({(each["language"], *each["action"]) for each in answers}) == 10 * 2
    assert {kind for each in answers for kind in each["asks"]} == set(AskKind) - {"unclear"}
