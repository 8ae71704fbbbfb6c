"""OpenAI's chat completions and batches, and servers compatible with them."""

import json
from datetime import datetime

import openai

from reviser.models.base import CUT_OFF, ModelError, Reply, Request
from reviser.models.providers.base import (
    NO_KEY,
    Access,
    Hosted,
    Results,
    count,
    encodable,
    message_in,
)
from reviser.project.settings import Provider
from reviser.records import Json, dumps

_LABEL = "reviser_batch"


class Client(Hosted):
    BATCH_REQUESTS = 50_000
    BATCH_BYTES = 200_000_000

    def __init__(self, name: str, settings: Provider, access: Access) -> None:
        super().__init__(name, settings, access)
        if not (access.key or access.compatible):
            raise access.missing(name)
        self._once = openai.OpenAI(
            api_key=access.key or NO_KEY,
            base_url=access.base_url,
            timeout=settings.timeout,
            max_retries=0,
        )
        # For the calls that cost nothing to repeat.
        self._retrying = self._once.with_options(max_retries=settings.retries)

    def complete(self, request: Request) -> Reply:
        with self._errors():
            completion = self._once.chat.completions.create(**self._body(request))
            return _reply(completion.to_dict(warnings=False))

    def batch_entry(self, custom_id: str, request: Request) -> Json:
        route = {"method": "POST", "url": "/v1/chat/completions"}
        return {"custom_id": custom_id, **route, "body": self._body(request)}

    def submit(self, batch_id: str, entries: list[Json]) -> str:
        lines = "".join(dumps(entry) + "\n" for entry in entries).encode()
        with self._errors():
            upload = (f"reviser-{batch_id}.jsonl", lines)
            return self._once.batches.create(
                input_file_id=self._retrying.files.create(file=upload, purpose="batch").id,
                endpoint="/v1/chat/completions",
                completion_window="24h",
                metadata={_LABEL: batch_id},
            ).id

    def find(self, batch_id: str, size: int, since: datetime) -> str | None:
        with self._errors():
            for batch in self._retrying.batches.list(limit=100):  # newest first
                if (batch.metadata or {}).get(_LABEL) == batch_id:
                    return batch.id
                if batch.created_at < since.timestamp():
                    break
        return None

    def results(self, provider_id: str) -> tuple[Results, ModelError] | None:
        with self._errors():
            batch = self._retrying.batches.retrieve(provider_id)
            if batch.status not in ("completed", "failed", "expired", "cancelled"):
                return None
            lines = [
                json.loads(line)
                for file_id in filter(None, (batch.error_file_id, batch.output_file_id))
                for line in self._retrying.files.content(file_id).content.splitlines()
                if line.strip()
            ]
            errors = (batch.errors.data if batch.errors else None) or []
            cause = "; ".join(error.message or "" for error in errors) or "no result for it"
            rest = ModelError(
                self._safe(f"the batch ended as {batch.status}: {cause}"),
                transient=batch.status != "failed",
                maybe_billed=batch.status == "completed",
            )
            return {line["custom_id"]: self._result(line) for line in lines}, rest

    def _result(self, line: Json) -> Reply | ModelError:
        try:
            with self._errors():
                if not (response := line.get("response")):
                    said = self._safe(f"the batch gave no reply: {message_in(line.get('error'))}")
                    return ModelError(said, transient=True, maybe_billed=False)
                if response["status_code"] != 200:
                    return self._refused(response["status_code"], response.get("body"))
                return _reply(response["body"])
        except ModelError as error:
            return error

    def _body(self, request: Request) -> dict[str, Json]:
        # OpenAI caches a repeated prefix unasked, so the system text only has to come first.
        texts = {"system": request.system, "user": request.prompt}
        body: dict[str, Json] = self._parameters(request) | {
            "messages": [{"role": role, "content": encodable(t)} for role, t in texts.items() if t],
            "max_completion_tokens": request.max_tokens or self._settings.max_tokens,
        }
        if effort := body.pop("effort", None):
            body["reasoning_effort"] = effort
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
            body["messages"] += [message for turn in request.turns for message in _messages(turn)]
        return body


def _messages(turn: Json) -> list[Json]:
    calls = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": call["arguments"]},
        }
        for call in turn["tool_calls"]
    ]
    results = [
        {"role": "tool", "tool_call_id": result["id"], "content": encodable(result["text"])}
        for result in turn["results"]
    ]
    return [{"role": "assistant", "content": turn["text"] or None, "tool_calls": calls}, *results]


def _tool_call(number: int, call: Json) -> dict[str, Json]:
    """Some compatible servers give no id, or give the arguments as an object."""
    arguments = call["function"].get("arguments") or "{}"
    return {
        "id": call.get("id") or f"call_{number}",
        "name": call["function"]["name"],
        "arguments": arguments if isinstance(arguments, str) else dumps(arguments),
    }


def _reply(completion: Json) -> Reply:
    choice, usage = completion["choices"][0], completion.get("usage")
    message, finish = choice["message"], choice.get("finish_reason")
    if finish == "error":  # how some compatible servers report a failure midway
        raise ModelError("the server failed while it wrote the reply", transient=True)
    problem = None
    if message.get("refusal"):
        problem = f"the model refused: {message['refusal']}"
    elif finish == "content_filter":
        problem = "the provider's content filter refused the reply"
    elif finish == "length":
        problem = CUT_OFF
    text = message.get("content") or ""
    if not isinstance(text, str):  # some compatible servers give a list of parts
        text = "".join(part["text"] for part in text if part["type"] == "text")
    return Reply(
        text,
        problem,
        input_tokens=count(usage, "prompt_tokens"),
        output_tokens=count(usage, "completion_tokens"),
        cached_tokens=count(usage, "prompt_tokens_details", "cached_tokens"),
        cache_write_tokens=count(usage, "prompt_tokens_details", "cache_write_tokens"),
        tool_calls=[_tool_call(*call) for call in enumerate(message.get("tool_calls") or ())]
        or None,
    )
