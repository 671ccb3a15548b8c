"""Google's Gemini API, as Gemini CLI uses it."""

import json
from email.message import Message

from mock_model.script import BILL, Action, Json, Prose, Read, Reply, Request, Shell, Write, texts


def parse(path: str, headers: Message, body: Json) -> Request:
    parts = [part for content in body["contents"] if content["role"] == "user" for part in content["parts"]]
    responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    return Request(
        client="gemini",
        key=headers.get("x-goog-api-key", ""),
        model=path.rpartition("/")[2].partition(":")[0],
        effort=None,
        schema=None,
        user_texts=texts(parts),
        tool_results=["\n".join(map(str, response.values())) for response in responses],
    )


def stream(_serial: int, _request: Request, action: Action) -> list[Json]:
    # The input count includes the cached tokens, and the output count leaves thinking out.
    all_input, thinking = BILL["input"] + BILL["cache_read"], BILL["output"] // 2
    usage = {
        "promptTokenCount": all_input,
        "cachedContentTokenCount": BILL["cache_read"],
        "candidatesTokenCount": BILL["output"] - thinking,
        "thoughtsTokenCount": thinking,
        "totalTokenCount": all_input + BILL["output"],
    }
    *first, last = [{"content": {"role": "model", "parts": [part]}} for part in parts_of(action)]
    end = {"candidates": [{**last, "finishReason": "STOP"}], "usageMetadata": usage}
    return [*({"candidates": [candidate]} for candidate in first), end]


def parts_of(action: Action) -> list[Json]:
    def call(name: str, arguments: Json) -> list[Json]:
        return [{"functionCall": {"name": name, "args": arguments}}]

    match action:
        case Shell(command):
            return call("run_shell_command", {"command": command})
        case Read(path):
            return call("read_file", {"file_path": path})
        case Write(path, text):
            return call("write_file", {"file_path": path, "content": text})
        case Reply(value):
            return parts_of(Prose(f"```json\n{json.dumps(value)}\n```"))
        case Prose(text):
            # In two pieces, which Looper has to join.
            return [{"text": text[: len(text) // 2]}, {"text": text[len(text) // 2 :]}]
