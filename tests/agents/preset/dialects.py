"""The scripted model server, for assistants that speak another vendor's API."""

import json
from uuid import uuid4

from tests.support.model_server import _Handler


class Dialects(_Handler):
    def do_POST(self):
        speak = next((f for part, f in _BY_PATH.items() if part in self.path), None)
        if speak is None or "count_tokens" in self.path:
            return super().do_POST()
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = speak(self.server.model.answer(body, self.headers))
        lines = (
            (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
            for e in events
        )
        return self._send(200, "text/event-stream", "".join(lines))


def _anthropic(reply):
    usage = {
        "input_tokens": 300,
        "cache_creation_input_tokens": 100,
        "cache_read_input_tokens": 600,
    }
    message = {
        "id": uuid4().hex,
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
    }
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    for name, arguments in reply.tools:
        block = {"type": "tool_use", "id": f"call_{uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    stop = {"stop_reason": "tool_use" if reply.tools else "end_turn"}
    if reply.finish == "length":
        stop = {"stop_reason": "max_tokens"}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 50}}
    yield {"type": "message_stop"}


def _responses(reply):
    content = [{"type": "output_text", "text": reply.text}]
    item = {"type": "message", "role": "assistant", "content": content}
    for name, arguments in reply.tools:
        item = {"type": "function_call", "call_id": uuid4().hex, "name": name}
        item["arguments"] = json.dumps(arguments)
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
    usage["input_tokens_details"] = {"cached_tokens": 600}
    usage["output_tokens_details"] = {"reasoning_tokens": 20}
    ending, response = "completed", {"id": "r", "usage": usage}
    if reply.finish == "length":
        ending, response["incomplete_details"] = "incomplete", {"reason": "max_output_tokens"}
    yield {"type": f"response.{ending}", "response": response}


def _gemini(reply):
    calls = [{"functionCall": {"name": name, "args": args}} for name, args in reply.tools]
    content = {"role": "model", "parts": calls or [{"text": reply.text}]}
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "totalTokenCount": 1050}
    usage |= {"candidatesTokenCount": 30, "thoughtsTokenCount": 20}
    reason = "MAX_TOKENS" if reply.finish == "length" else "STOP"
    yield {"candidates": [{"content": content, "finishReason": reason}], "usageMetadata": usage}


_BY_PATH = {"/messages": _anthropic, "/responses": _responses, ":streamGenerate": _gemini}
