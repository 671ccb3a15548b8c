"""OpenAI's Responses API, as Codex uses it."""

import json
import shlex
from email.message import Message

from mock_model.script import BILL, Action, Json, Prose, Read, Reply, Request, Shell, Write, texts

# The longest that Codex waits for a command before it goes back to the model.
COMMAND_WAIT_MS = 30_000


def parse(_path: str, headers: Message, body: Json) -> Request:
    items: list[Json] = body["input"]
    outputs = [item["output"] for item in items if item.get("type", "").endswith("_call_output")]
    return Request(
        client="codex",
        key=headers.get("authorization", "").removeprefix("Bearer "),
        model=body["model"],
        effort=body.get("reasoning", {}).get("effort"),
        schema=body.get("text", {}).get("format", {}).get("schema"),
        user_texts=[text for item in items if item.get("role") == "user" for text in texts(item["content"])],
        tool_results=["\n".join(texts(output)) for output in outputs],
    )


def stream(serial: int, _request: Request, action: Action) -> list[Json]:
    # Unlike Anthropic's, this input count includes the cached tokens.
    all_input = BILL["input"] + BILL["cache_read"] + BILL["cache_write"]
    usage = {
        "input_tokens": all_input,
        "input_tokens_details": {
            "cached_tokens": BILL["cache_read"],
            "cache_write_tokens": BILL["cache_write"],
        },
        "output_tokens": BILL["output"],
        "output_tokens_details": {"reasoning_tokens": BILL["output"] // 2},
        "total_tokens": all_input + BILL["output"],
    }
    response = {"id": f"resp_{serial}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": output_item(serial, action)},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def output_item(serial: int, action: Action) -> Json:
    call_id = f"call_{serial}"
    match action:
        case Shell(command):
            arguments = json.dumps({"cmd": command, "yield_time_ms": COMMAND_WAIT_MS})
            return {
                "type": "function_call",
                "call_id": call_id,
                "name": "exec_command",
                "arguments": arguments,
            }
        case Read(path):
            return output_item(serial, Shell(f"cat {shlex.quote(path)}"))
        case Write(path, text):
            lines = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
            return {"type": "custom_tool_call", "call_id": call_id, "name": "apply_patch", "input": patch}
        case Reply(value):
            return output_item(serial, Prose(json.dumps(value)))
        case Prose(text):
            content = [{"type": "output_text", "text": text}]
            return {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": content}
