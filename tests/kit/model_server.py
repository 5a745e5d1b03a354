"""An OpenAI-compatible server with scripted parts. They test the wiring, never a model's quality."""

import json
import re
from decimal import Decimal

from tests.kit.loopback import Loopback


def calling(*calls):
    return {
        "content": None,
        "tool_calls": [
            {"id": f"call_{n}", "type": "function",
             "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}}
            for n, (name, given) in enumerate(calls)
        ],
    }  # fmt: skip


def submitting(
    causes=("no_error",), invoices=(), overcharge="0", action="explain_only", reasoning="I checked."
):
    findings = {"causes": causes, "invoices": invoices, "overcharge": overcharge, "action": action}
    return calling(("SubmitFindings", findings | {"reasoning": reasoning}))


def material(messages):
    return json.loads(messages[1]["content"])


def tool_results(messages):
    return [message["content"] for message in messages if message["role"] == "tool"]


def honest_investigator(messages):
    """Knows one cause, a wrong price, and finds it through the tools alone."""
    if not (results := tool_results(messages)):
        opening = material(messages)
        ids = [invoice["id"] for invoice in opening["start_with"]] + opening["other_invoices"]
        return calling(*(("recompute_invoice", {"invoice_id": id_}) for id_ in ids))
    wrong = [each for each in map(json.loads, results) if Decimal(each["difference"] or 0)]
    if not wrong:
        return submitting()
    ids = [each["invoice_id"] for each in wrong]
    if not all(Decimal(each["by_kind"][0]["difference"]) for each in wrong):
        return submitting(
            ["unexplained"],
            ids,
            action="escalate",
            reasoning="The tax is 0.05 high, perhaps a 7.77 fee.",
        )
    total = sum(Decimal(each["difference"]) for each in wrong)
    return submitting(["wrong_plan_price"], ids, str(total), "credit_note")


def honest_writer(messages):
    given = material(messages)
    billed = re.search(r"billed \S+ \[E\d+\]", given.get("proof", ""))
    text = {
        "reply": given["text"].replace("Hello,", "Good day,"),
        "internal_note": f"We {billed[0]}." if billed else "",
    }
    return calling(("WriteUp", text))


def writing(reply, **more):
    return lambda messages: calling(("WriteUp", {"reply": reply} | more))


def sorting(kind, language="en"):
    """Takes every part of a message for one kind."""
    return lambda messages: calling(
        ("SortedParts", {"kinds": [kind] * len(material(messages)["parts"]), "language": language})
    )


def forms_in(body):
    """The names of the tools on offer, or of the schema that binds the answer."""
    offered = [tool["function"] for tool in body.get("tools", ())]
    offered += filter(None, [body.get("response_format", {}).get("json_schema")])
    return {each["name"] for each in offered}


class ModelServer(Loopback):
    KEY = "sk-loopback-0123456789"

    def __init__(self):
        super().__init__()
        self.reads = sorting("check_bill")
        self.investigates, self.writes = honest_investigator, honest_writer
        self.chats = lambda messages: {"content": "My bill looks too high."}

    def requests_for(self, form):
        return [request.json for request in self.received if form in forms_in(request.json)]

    def answer(self, request):
        body = request.json
        parts = {
            "SortedParts": self.reads,
            "SubmitFindings": self.investigates,
            "WriteUp": self.writes,
        }
        part = next((part for name, part in parts.items() if name in forms_in(body)), self.chats)
        said = part(body["messages"])
        if "response_format" in body and said.get("tool_calls"):
            said = {"content": said["tool_calls"][0]["function"]["arguments"]}
        return {
            "id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": body["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | said}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
        }  # fmt: skip
