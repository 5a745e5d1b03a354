"""Each server refuses what its vendor is reported to refuse. None of them is the real one."""

import json

import pytest

from agent.llm import vendors
from agent.models import Breaker, ModelCall
from tests.kit.company import investigated, load
from tests.kit.model_server import forms_in, tool_results

pytestmark = [pytest.mark.django_db, pytest.mark.any_database]


@pytest.fixture
def play(model, settings):
    """Puts a vendor's habits in front of the honest model."""
    settings.LLM_MODE = "always"
    load()
    honest = model.answer

    def play(vendor):
        model.answer = lambda request: vendor(request.json, honest(request))

    yield play
    vendors.dialect_of.cache_clear()


def refusal(message):
    return 400, {"error": {"message": message, "type": "invalid_request_error"}}


def said_in(answer):
    return answer["choices"][0]["message"]


def earlier_turns(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def gpt(body, answer):
    if "max_tokens" in body:
        return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "tools" in body and body.get("reasoning_effort") != "none":
        return refusal("Function tools with reasoning_effort are not supported for gpt-5.6.")
    if schema := body.get("response_format", {}).get("json_schema", {}).get("schema"):
        assert schema["required"] == list(schema["properties"])
        assert schema["additionalProperties"] is False
    return answer


def gemini(body, answer):
    signature = {"google": {"thought_signature": "c2lnbmVk"}}
    if any(turn["tool_calls"][0].get("extra_content") != signature for turn in earlier_turns(body)):
        return 400, [refusal("Function call is missing a thought_signature.")[1]]
    for call in said_in(answer).get("tool_calls", ())[:1]:
        call["extra_content"] = signature
    return answer


def deepseek(body, answer):
    if "response_format" in body:
        return refusal("This response_format type is unavailable now")
    if "tool_choice" in body:
        return refusal("Thinking mode does not support this tool_choice")
    if any(turn.get("reasoning_content") != "Hm." for turn in earlier_turns(body)):
        return refusal("The `reasoning_content` in the thinking mode must be passed back.")
    assert body["max_tokens"]
    said_in(answer)["reasoning_content"] = "Hm."
    return answer


def llama_cpp(body, answer):
    """Its small model chats unless a schema, or `required` as a plain word, binds it."""
    is_bound = "response_format" in body or body.get("tool_choice") == "required"
    if not is_bound and not tool_results(body["messages"]):
        answer["choices"][0]["message"] = {"role": "assistant", "content": "Let me see."}
    return answer


def ollama(window):
    def vendor(body, answer):
        size = len(json.dumps([body["messages"], body.get("tools")])) // 4
        usage = {"prompt_tokens": size if size <= window else window // 2, "completion_tokens": 9}
        return answer | {"system_fingerprint": "fp_ollama", "usage": usage}

    return vendor


def failures():
    return [call.failure for call in ModelCall.objects.order_by("pk") if call.failure]


@pytest.mark.parametrize("vendor", [gpt, gemini, deepseek, llama_cpp, ollama(32768)])
def test_a_vendor_reads_investigates_and_writes_with_no_setting_of_its_own(play, vendor):
    play(vendor)
    dispute = investigated()
    assert [note.amount for note in dispute.current_notes()] == [22_00]
    assert dispute.customer_reply.startswith("Good day,")
    assert failures() == []


def test_a_refusal_is_learnt_once_and_reasoning_stays_on_where_it_may(play, model, settings):
    settings.LLM_EXTRA_BODY = {"reasoning_effort": "low"}
    play(gpt)
    investigated()
    assert len(model.received) == ModelCall.objects.count() + 2
    assert model.requests_for("WriteUp")[-1]["reasoning_effort"] == "low"


def test_a_refusal_that_no_workaround_ends_is_a_failure(play, model):
    play(lambda body, answer: refusal("Bad tool_choice, response_format, max_completion_tokens"))
    assert investigated().status == "escalated"
    assert (failures(), len(model.received)) == (["http_400"], 2)


def test_a_prompt_that_ollama_cut_is_not_believed(play):
    play(ollama(4096))
    dispute = investigated("Our bill is too high. " * 600)
    assert failures() == ["prompt_cut"]
    assert "OLLAMA_CONTEXT_LENGTH" in dispute.escalation_reason


@pytest.mark.parametrize(
    ("ending", "failure"), [("length", "cut_off"), ("content_filter", "filtered")]
)
def test_an_unfinished_answer_is_paid_for_but_not_used_even_if_it_parses(play, ending, failure):
    def vendor(body, answer):
        if "WriteUp" in forms_in(body):
            answer["choices"][0]["finish_reason"] = ending
        return answer

    play(vendor)
    assert not investigated().customer_reply.startswith("Good day,")
    assert failures() == [failure]
    assert ModelCall.objects.get(failure=failure).output_tokens == 100
    assert Breaker.objects.get().failures == 0


def test_thinking_that_is_counted_only_in_the_total_is_spent_too(play):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1700}
    play(lambda body, answer: answer | {"usage": usage})
    investigated()
    assert set(ModelCall.objects.values_list("output_tokens", flat=True)) == {700}
