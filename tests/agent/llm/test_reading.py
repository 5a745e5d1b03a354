"""What a model's reading may change, through the real client."""

from datetime import date

import pytest
from asgiref.sync import async_to_sync

from agent.intake import Ask, Reading
from agent.llm.client import ModelClient
from agent.llm.reading import is_understood, read_with
from agent.llm.spend import Payer
from tests.kit.model_server import calling, material

pytestmark = [pytest.mark.django_db, pytest.mark.any_database]


def reading_of(kinds):
    asks = [Ask(kind=kind, words=f"Part {n}.") for n, kind in enumerate(kinds.split())]
    return Reading(asks=asks, text=" ".join(ask.words for ask in asks), is_billing=True)


def reread(model, reading, kinds, **more):
    answer = {"kinds": kinds.split(), "language": "fr"} | more
    model.reads = lambda _: calling(("SortedParts", answer))
    client = ModelClient(Payer("D-1", "C-1"))
    return async_to_sync(read_with)(client, reading.text, reading, date(2026, 10, 15))


@pytest.mark.parametrize(
    ("reader", "model_says", "by_default", "when_trusted"),
    [
        ("unclear", "explain_bill", "unclear", "explain_bill"),
        ("check_bill unclear", "nothing", "check_bill unclear", "check_bill"),
        ("unclear", "nothing", "unclear", "unclear"),
        ("unclear", "account_change", "unclear account_change", "unclear account_change"),
        # The records might bear a claim out, but the model has given no figures to check.
        ("unclear", "payment_not_on_record", "unclear payment_not_on_record", "unclear payment_not_on_record"),
        ("unclear unclear", "next_bill unclear", "unclear unclear", "unclear next_bill"),
        ("goodwill unclear", "check_bill", "goodwill unclear", "goodwill check_bill"),
        ("goodwill", "nothing", "goodwill", "goodwill"),
        ("check_bill", "goodwill", "check_bill goodwill", "check_bill goodwill"),
        ("check_bill unclear", "gremlins", "check_bill unclear", "check_bill unclear"),
        ("unclear unclear", "check_bill", "unclear unclear", "unclear unclear"),
    ],
)  # fmt: skip
def test_a_model_adds_hand_overs_and_clears_a_doubt_only_when_trusted(
    model, settings, reader, model_says, by_default, when_trusted
):
    for settings.LLM_TRUST_READING, wanted in ((False, by_default), (True, when_trusted)):
        asks = reread(model, reading_of(reader), model_says).asks
        assert [ask.kind for ask in asks] == wanted.split()


def test_the_model_sorts_the_unsure_parts_under_a_schema_and_supplies_nothing_else(model):
    before = reading_of("check_bill unclear")
    after = reread(model, before, "goodwill", amount="999.00", words="Pay me", month="2026-02")
    assert after == before.model_copy(
        update={"asks": [*before.asks, Ask(kind="goodwill", words="Part 1.", is_sure=False)]}
    )
    (request,) = model.requests_for("SortedParts")
    kinds = request["response_format"]["json_schema"]["schema"]["properties"]["kinds"]
    assert material(request["messages"])["parts"] == ["Part 1."]
    assert (kinds["minItems"], kinds["maxItems"]) == (1, 1)


@pytest.mark.parametrize(("kinds", "understood"), [("goodwill", True), ("goodwill unclear", False)])
def test_only_a_doubt_is_worth_a_call(kinds, understood):
    assert is_understood(reading_of(kinds)) is understood
