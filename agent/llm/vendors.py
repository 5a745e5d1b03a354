"""Where "OpenAI-compatible" servers differ.

A server is known by what it refuses, not by its address or a model's name, so a gateway and next
year's model need no entry here.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from agent.llm.chat import Message, ToolSpec

Body = dict[str, Any]

# Gemini's thought signature, DeepSeek's thinking, and either of them through OpenRouter.
_REASONING = ("extra_content", "reasoning_content", "reasoning_details")
_AT_LEAST_A_TOKEN = re.compile(r"[^\W\d_]+|\d{1,3}|[^\w\s]{2,}")


def to_send_back(received: Body) -> Body:
    return {name: received[name] for name in _REASONING if received.get(name) is not None}


def _without(body: Body, *names: str) -> Body:
    return {name: value for name, value in body.items() if name not in names}


def _bound_to_a_schema(body: Body) -> Body:
    """A form is a tool only as a last resort: Ollama and llama.cpp enforce a schema better."""
    if len(body.get("tools", ())) != 1 or body.get("tool_choice") != "required":
        return body
    form = body["tools"][0]["function"]
    fields = {
        n: _without(f, "default", "title") for n, f in form["parameters"]["properties"].items()
    }
    schema = form["parameters"] | {
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
    # Some servers enforce the schema without showing it to the model, and some ignore it.
    first, *later = body["messages"]
    told = f"{first['content']}\n\nAnswer only with JSON for {form['name']}: {json.dumps(schema)}"
    return _without(body, "tools", "tool_choice") | {
        "messages": [first | {"content": told}, *later],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": form["name"], "strict": True, "schema": schema},
        },
    }


class _Workaround(NamedTuple):
    refusal: str  # A pattern in the server's error.
    amend: Callable[[Body], Body]


_WORKAROUNDS = (
    # OpenAI. The older name goes first, since DeepSeek and Ollama silently ignore the newer.
    _Workaround(
        "max_completion_tokens",
        lambda body: {"max_completion_tokens": body["max_tokens"]} | _without(body, "max_tokens"),
    ),
    # gpt-5.6 takes tools on chat completions only with its reasoning turned off.
    _Workaround(
        "tools.*reasoning_effort",
        lambda body: body | {"reasoning_effort": "none"} if "tools" in body else body,
    ),
    # DeepSeek cannot be made to call a tool while it thinks.
    _Workaround("tool_choice", lambda body: _without(body, "tool_choice")),
)


@dataclass
class Dialect:
    """What this process has learnt about one model on one server."""

    takes_schemas: bool = True
    needs: frozenset[_Workaround] = frozenset()

    def worded(self, wanted: Body) -> Body:
        body = _bound_to_a_schema(wanted) if self.takes_schemas else wanted
        for workaround in self.needs:
            body = workaround.amend(body)
        return body

    def learn_from(self, refusal: str, refused: Body) -> None:
        self.needs |= {each for each in _WORKAROUNDS if re.search(each.refusal, refusal)}
        if "response_format" in refused and re.search("(?i)response_format|schema", refusal):
            self.takes_schemas = False


@cache
def dialect_of(url: str, model: str) -> Dialect:
    return Dialect()


class Cut(Enum):
    """Why an answer that arrived cannot be used."""

    CUT_OFF = "The model's answer was cut off at its token limit."
    FILTERED = "The model's answer was stopped by the vendor's content filter."
    PROMPT_CUT = "The server read only part of the prompt. Raise its OLLAMA_CONTEXT_LENGTH."


def cut_in(answer: AIMessage, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Cut | None:
    about, usage = answer.response_metadata, answer.usage_metadata
    # Ollama drops what does not fit and answers 200. Only its count of tokens gives that away.
    if about.get("system_fingerprint") == "fp_ollama" and usage:
        sent = [[message["content"] for message in messages], tools]
        fewest = sum(len(_AT_LEAST_A_TOKEN.findall(text)) for text in _texts_in(sent))
        if 0 < usage["input_tokens"] < fewest:
            return Cut.PROMPT_CUT
    endings = {"length": Cut.CUT_OFF, "content_filter": Cut.FILTERED}
    return endings.get(about.get("finish_reason", ""))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
