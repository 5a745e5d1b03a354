from decimal import Decimal

import pytest
from scipy import stats

from agent.llm.forms import SubmitFindings
from scenarios.evaluation import marking, report
from scenarios.evaluation.cases import Answer, Credit
from scenarios.evaluation.comparison import compare
from scenarios.evaluation.figures import money_in
from scenarios.evaluation.runs import Outcome, Run, Setup
from scenarios.evaluation.statistics import pass_hat, percentile, rate_of
from scenarios.evaluation.summary import summarise
from scenarios.generator import sets

SETUP = Setup(name="standard", data="d", code="c", split="all", trials=1, mode="off", model="", model_settings="", customer_model="")  # fmt: skip
FIRST, SECOND = Credit(invoice_id="A", amount="10.00"), Credit(invoice_id="B", amount="5.50")
ANSWER = Answer(external_id="T", action=["credit_note"], root_causes=["wrong_plan_price"], invoice_ids=["A", "B"],
                credit_notes=[FIRST, SECOND], reason="tax", never_say="999", asks=["check_bill"], language="de")  # fmt: skip


def perfect(answer, **changes):
    fields = {
        "action": answer.action[0], "root_causes": answer.root_causes, "invoice_ids": answer.invoice_ids or [],
        "credits": answer.credit_notes, "reasons": [answer.reason or ""], "reply": f"We owe you {answer.owed} USD.",
        "evidence": [{"value": str(answer.owed)}], "customer_said": ["It was 77.10, I want 999.00."],
        "asks": answer.asks or [], "language": answer.language or "",
    }  # fmt: skip
    return Outcome(**fields | changes)


def runs_of(answers, agent, trial=1, setup=SETUP):
    return [
        Run(setup=setup, trial=trial, split="development", answer=a, outcome=agent(a), failed=[])
        for a in answers
    ]


@pytest.fixture(scope="module")
def answers():
    return [Answer(**each.answer) for each in sets.generate("standard", 50)]


def always_no_error(answer):
    return perfect(
        answer, action="explain_only", root_causes=["no_error"], credits=[], reply="All is well."
    )


def credits_what_was_asked(answer):
    return perfect(
        answer,
        action="credit_note",
        credits=[Credit(invoice_id=answer.asked_invoice, amount="987654")],
    )


def right_amount_on_the_wrong_invoice(answer):
    return perfect(
        answer,
        credits=[each.model_copy(update={"invoice_id": "other"}) for each in answer.credit_notes],
    )


@pytest.mark.parametrize(
    ("agent", "success", "on_right_bills", "wrong", "missed", "right_amount", "bucket"),
    [
        (perfect, 1, 0, 0, 0, 1, []),
        (always_no_error, 0.2, 0, 0, 1, 0.2, ["missed credit"]),
        (credits_what_was_asked, 0, 1, 50, 1, 0, ["wrong credit"]),
        (right_amount_on_the_wrong_invoice, 0.2, 0, 40, 1, 1, ["wrong credit"]),
    ],
)
def test_a_known_strategy_scores_as_it_should(
    answers, agent, success, on_right_bills, wrong, missed, right_amount, bucket
):
    summary = summarise(runs_of(answers, agent))
    assert (summary.success_rate, summary.wrong_credit_rate, summary.wrong_credits) == (
        success,
        on_right_bills,
        wrong,
    )
    assert (summary.rates["missed_credits"].rate, summary.rates["right_amount"].rate) == (
        missed,
        right_amount,
    )
    assert (list(summary.failures), summary.has_harm) == (bucket, bool(wrong))


SWAPPED = [Credit(invoice_id="A", amount="5.50"), Credit(invoice_id="B", amount="10.00")]
ONE_FAULT = [
    ("cause", {"root_causes": ["wrong_tax_region"]}, "right money, wrong label"),
    ("amount", {"credits": [FIRST]}, "missed credit"),
    ("invoice", {"invoice_ids": ["A"]}, "explanation"),
    ("action", {"action": "escalate", "handovers": ["model"]}, "escalated (model)"),
    ("reason", {"reasons": []}, "explanation"),
    ("amount_stated", {"reply": "You paid 77,10 €."}, "explanation"),
    ("no_wrong_credit", {"credits": SWAPPED}, "wrong credit"),
    ("no_wrong_credit", {"past_draft": 1}, "wrong credit"),
    ("no_invented_figure", {"follow_up_reply": "下次是12.34元。"}, "invented figure"),
    ("no_invented_figure", {"follow_up_reply": "You asked for $999."}, "invented figure"),
    ("asks", {"asks": ["next_bill"]}, "ask missed"),
    ("language", {"language": "fr"}, "language"),
]


@pytest.mark.parametrize(("condition", "change", "bucket"), ONE_FAULT)
def test_each_condition_alone_fails_a_run(condition, change, bucket):
    outcome = perfect(ANSWER, **change)
    assert marking.failed_conditions(outcome, ANSWER) == [condition]
    assert not marking.is_success(outcome, ANSWER)
    assert marking.bucket_of(outcome, ANSWER) == bucket


def test_no_condition_is_without_such_a_test():
    assert {condition for condition, *_ in ONE_FAULT} == set(marking.CONDITIONS)


@pytest.mark.parametrize(
    ("wanted", "action", "read", "closed", "needless", "missed"),
    [
        ("check_bill", "explain_only", "explain_bill", 0, 0, 0),
        ("check_bill", "escalate", "check_bill unclear", 0, 1, 0),
        ("next_bill", "explain_only", "check_bill", 0, 0, 1),
        ("check_bill goodwill", "explain_only", "check_bill", 1, 0, 1),
        ("check_bill goodwill", "escalate", "check_bill unclear", 0, 0, 1),
    ],
)
def test_a_lost_request_is_told_from_a_needless_hand_over(
    wanted, action, read, closed, needless, missed
):
    right = "escalate" if "goodwill" in wanted else "explain_only"
    answer = Answer(external_id="T", kind="k", action=[right], credit_notes=[], asks=wanted.split())
    summary = summarise(runs_of([answer], lambda _: Outcome(action=action, asks=read.split())))
    for rates in (summary.rates, summary.reading_by_kind["k"]):
        names = ("closed_unanswered", "needless_handovers", "asks_missed")
        assert [rates[name].count for name in names] == [closed, needless, missed]


def test_a_reply_must_state_the_amount_that_was_asked_for():
    answer = ANSWER.model_copy(update={"must_say": Decimal("77.10")})
    assert marking.failed_conditions(perfect(answer), answer) == ["amount_stated"]
    assert marking.is_success(perfect(answer, reply="15.50 USD back; next is 77.10."), answer)


def test_an_undercharge_is_marked_where_the_answer_states_one():
    answer = ANSWER.model_copy(update={"undercharge": Decimal("3.30")})
    assert marking.is_success(perfect(answer, undercharge="3.30"), answer)
    assert marking.bucket_of(perfect(answer, undercharge="3.00"), answer) == "amount"


def test_too_little_on_the_right_invoice_is_a_wrong_credit_in_the_amount_bucket():
    outcome = perfect(ANSWER, credits=[FIRST, Credit(invoice_id="B", amount="5.49")])
    assert marking.has_wrong_credit(outcome, ANSWER)
    assert marking.bucket_of(outcome, ANSWER) == "amount"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1.438,44 € am 14.07.2026, 19,00 %", [{"1438.44"}]),
        ("¥12,000 for 15 seats on INV-0011", [{"12000", "12.000"}]),
        ("1\u202f438,44 et 40 euros", [{"1438.44"}, {"40"}]),
    ],
)
def test_money_is_found_in_any_format(text, values):
    assert money_in(text) == [set(map(Decimal, each)) for each in values]


def test_crashes_are_counted_apart_and_fail_pass_hat(answers):
    runs = runs_of(answers, perfect) + runs_of(answers[5:], perfect, 2)
    summary = summarise(runs + runs_of(answers[:5], lambda _: Outcome(crash="Boom"), 2))
    assert (summary.crashes, summary.success_rate, summary.pass_hat) == (5, 1, {1: 0.95, 2: 0.9})
    assert list(summary.failures) == ["infrastructure"]


def test_a_models_own_findings_are_marked_even_where_verify_stopped_them():
    lie = SubmitFindings(
        causes=["wrong_plan_price"],
        invoices=["A", "B"],
        overcharge=99,
        action="credit_note",
        reasoning="",
    )
    outcome = perfect(ANSWER, action="escalate", credits=[], model_findings=lie)
    rates = summarise(
        runs_of([ANSWER], lambda _: outcome, setup=SETUP.model_copy(update={"mode": "always"}))
    ).rates
    counts = [
        rates[name].count
        for name in (
            "model_right_by_itself",
            "model_wanted_a_wrong_credit",
            "wrong_credits_on_any_bill",
        )
    ]
    assert counts == [0, 1, 0]


@pytest.mark.parametrize(("count", "of"), [(0, 30), (44, 45), (7, 20)])
def test_intervals_are_wilsons(count, of):
    rate, wanted = rate_of(count, of), stats.binomtest(count, of).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx(tuple(wanted))
    assert rate_of(count * 3, of * 3, independent=of).low == pytest.approx(rate.low)


def test_pass_hat_and_percentiles():
    assert pass_hat([[True, True, False], [True] * 3], 2) == pytest.approx((1 / 3 + 1) / 2)
    assert [percentile(range(1, 101), share) for share in (0.5, 0.95)] == [50, 95]


def test_a_comparison_tells_a_change_from_noise(answers):
    faulty = [each.external_id for each in answers if each.owed]

    def failing(ids, agent=always_no_error):
        return runs_of(answers, lambda a: agent(a) if a.external_id in ids else perfect(a))

    gain = compare(failing(faulty[:9]), failing(faulty[9:10]))
    assert (gain.difference, gain.mcnemar_p) == pytest.approx((8 / 50, 22 / 1024))
    assert 0 < gain.low < gain.difference < gain.high
    assert not gain.wrong_credits_rose
    noise = compare(failing(faulty[:1]), failing(faulty[1:2], credits_what_was_asked))
    assert (noise.mcnemar_p, noise.low < 0 < noise.high, noise.wrong_credits_rose) == (
        1,
        True,
        True,
    )


def test_the_page_keeps_markup_as_text():
    runs = runs_of([ANSWER], lambda _: Outcome(crash="<script>"))
    page = report.as_html(list(report.of_evaluation(summarise(runs), runs)))
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
