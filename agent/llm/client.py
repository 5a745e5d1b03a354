"""Any OpenAI-compatible server, with a deadline, a few retries and a record of every attempt."""

import asyncio
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import openai
from asgiref.sync import sync_to_async
from django.conf import settings
from django.utils import timezone
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from agent.llm import spend, vendors
from agent.llm.chat import Message, ModelUnavailableError, ToolCall, ToolSpec, Turn
from agent.llm.spend import Payer, Priced, Tokens
from billing.text import storable

logger = logging.getLogger(__name__)

PAUSES = (0.5, 1.5)  # Seconds before each retry.
LONGEST_PAUSE = 10
MAX_OUTPUT_TOKENS = 2000
MAX_TEXT = 20_000
BYTES_A_TOKEN = 2  # Fewer than text really takes, so that a reservation is enough.


class _AttemptError(Exception):
    def __init__(self, error: Exception) -> None:
        super().__init__(_without_key(f"{type(error).__name__}: {error}")[:500])
        response = error.response if isinstance(error, openai.APIStatusError) else None
        status = response.status_code if response is not None else None
        is_timeout = isinstance(error, TimeoutError | openai.APITimeoutError)
        is_cut_off = isinstance(error, openai.APIConnectionError) and not is_timeout
        self.kind = f"http_{status}" if status else "timeout" if is_timeout else "no_answer"
        self.was_free = status is not None
        self.is_outage = status not in (400, 413, 422)  # Those are about this one request.
        # A timeout is not retried: it has used up the patience, and may have been paid for.
        self.may_pass = is_cut_off or status in (408, 409, 429) or (status or 0) >= 500
        asked = response.headers.get("Retry-After", "") if response is not None else ""
        self.retry_after = int(asked) if asked.isdecimal() else 0


@dataclass
class ModelClient:
    """One for each run. After a failure it stays down, so that later steps do not wait again."""

    payer: Payer
    model: Priced | None = None  # Pins one model for every purpose.
    failure: str = ""

    async def ask(
        self,
        purpose: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        must_call: bool = False,
    ) -> Turn:
        pauses = iter(PAUSES)
        while not self.failure:
            try:
                return await self._attempt(purpose, messages, tools, must_call)
            except ModelUnavailableError as error:
                self.failure = str(error)
            except _AttemptError as error:
                logger.warning("The model failed: %s", error)
                pause = next(pauses, None) if error.may_pass else None
                if pause is None or error.retry_after > LONGEST_PAUSE:
                    self.failure = f"The model did not answer ({error.kind.replace('_', ' ')})."
                else:
                    await asyncio.sleep(max(pause, error.retry_after))
        raise ModelUnavailableError(self.failure)

    async def _attempt(
        self, purpose: str, messages: Sequence[Message], tools: Sequence[ToolSpec], must_call: bool
    ) -> Turn:
        model = self.model or _model_for(purpose)
        size = len(json.dumps([messages, tools], ensure_ascii=False).encode(errors="replace"))
        call = await sync_to_async(spend.reserve)(
            payer=self.payer,
            model=model,
            purpose=purpose,
            at_most=Tokens(size // BYTES_A_TOKEN, MAX_OUTPUT_TOKENS),
            request={"messages": messages, "tools": [tool["function"]["name"] for tool in tools]},
            now=timezone.now(),
        )
        settle = sync_to_async(spend.settle)
        try:
            answer = await _send(model.name, messages, tools, must_call)
            turn, used = _turn_of(answer), _usage_of(answer)
            cut = vendors.cut_in(answer, messages, tools)
        except Exception as raw:  # A server that sends garbage can make the SDK raise anything.
            error = _AttemptError(raw)
            await settle(
                call=call,
                model=model,
                used=Tokens(0, 0) if error.was_free else None,
                reply={"error": str(error)},
                now=timezone.now(),
                failure=error.kind,
                is_outage=error.is_outage,
            )
            raise error from None
        reply = turn.model_dump() | ({"error": cut.value} if cut else {})
        failure = cut.name.lower() if cut else ""
        await settle(
            call=call, model=model, used=used, reply=reply, now=timezone.now(), failure=failure
        )
        if cut:
            logger.warning(cut.value)
            raise ModelUnavailableError(cut.value)
        return turn


def _model_for(purpose: str) -> Priced:
    if purpose == "intake" and settings.LLM_INTAKE_MODEL:
        return Priced(settings.LLM_INTAKE_MODEL, settings.LLM_INTAKE_PRICES)
    return Priced(settings.LLM_MODEL, settings.LLM_PRICES)


async def _send(
    name: str, messages: Sequence[Message], tools: Sequence[ToolSpec], must_call: bool
) -> AIMessage:
    """A refusal costs nothing, so finding out what a server takes is part of one attempt."""
    wanted = {"max_tokens": MAX_OUTPUT_TOKENS, "messages": list(messages)}
    wanted |= {"tools": list(tools)} if tools else {}
    # Naming the tool instead would be ignored by llama.cpp.
    wanted |= {"tool_choice": "required"} if tools and must_call else {}
    wanted |= settings.LLM_EXTRA_BODY or {}
    dialect = vendors.dialect_of(settings.LLM_BASE_URL, name)
    # The library's own connection pool would outlive this run's event loop.
    async with openai.DefaultAsyncHttpxClient(follow_redirects=False) as http:
        chat = _Chat(
            base_url=settings.LLM_BASE_URL,
            model=name,
            api_key=SecretStr(settings.LLM_API_KEY or "none"),
            max_retries=0,
            http_async_client=http,
            use_responses_api=False,
        )
        # The SDK's timeout is for each read, so a server that trickles would never meet it.
        async with asyncio.timeout(settings.LLM_TIMEOUT):
            while True:
                body = dialect.worded(wanted)
                try:
                    # `extra_body` goes out as it is, where LangChain would rename and drop fields.
                    return await chat.ainvoke(body["messages"], extra_body=body)
                except (openai.BadRequestError, openai.UnprocessableEntityError) as refusal:
                    dialect.learn_from(str(refusal), body)
                    if dialect.worded(wanted) == body:
                        raise


class _Chat(ChatOpenAI):
    """Keeps the message as it came, since LangChain drops the fields that OpenAI does not have."""

    def _create_chat_result(self, response: Any, *args: Any, **options: Any) -> ChatResult:
        result = super()._create_chat_result(response, *args, **options)
        received = response.choices[0].message.to_dict(warnings=False)
        result.generations[0].message.additional_kwargs["received"] = storable(received)
        return result


def _turn_of(answer: AIMessage) -> Turn:
    received = answer.additional_kwargs["received"]
    # From the last to the first: where a server repeats an id, the first call has the signature.
    by_id = {call.get("id"): call for call in reversed(received.get("tool_calls") or ())}
    calls: list[tuple[Any, Any, Any]] = [(c["id"], c["name"], c["args"]) for c in answer.tool_calls]
    calls += [(c["id"], c["name"], None) for c in answer.invalid_tool_calls]
    turn = Turn(
        text=storable(answer.text[:MAX_TEXT]),
        calls=[
            ToolCall(
                id=storable(id_ or f"call_{n}"),
                name=storable(name or ""),
                arguments=storable(args),
                to_send_back=vendors.to_send_back(by_id.pop(id_, {})),
            )
            for n, (id_, name, args) in enumerate(calls)
        ],
        to_send_back=vendors.to_send_back(received),
        is_trusted=settings.LLM_TRUST_READING,
    )
    return Turn.model_validate_json(_without_key(turn.model_dump_json()))


def _usage_of(answer: AIMessage) -> Tokens | None:
    if not (usage := answer.usage_metadata):
        return None
    read = usage["input_tokens"]
    # Gemini charges for its thinking, but counts it only in the total.
    used = Tokens(read, max(usage["output_tokens"], usage["total_tokens"] - read))
    return used if min(used) >= 0 and 0 < sum(used) < 10**9 else None


def _without_key(text: str) -> str:
    """Servers quote a wrong key back. Local ones take a word such as "none", which is no secret."""
    key = settings.LLM_API_KEY
    return text.replace(key, "[key]") if len(key) >= 8 else text
