"""Anthropic's Messages API, as Claude Code, OpenCode and Qwen Code use it."""

import json
from email.message import Message

from mock_model.script import BILL, Action, Json, Prose, Read, Reply, Request, Shell, Write, texts

# Claude Code turns `--json-schema` into a tool of this name.
REPLY_TOOL = "StructuredOutput"
TOOLS = {
    "claude": ("Bash", "Read", "Write"),
    "opencode": ("bash", "read", "write"),
    "qwen": ("run_shell_command", "read_file", "write_file"),
}


def parse(_path: str, headers: Message, body: Json) -> Request:
    contents = [message["content"] for message in body["messages"] if message["role"] == "user"]
    parts = [part for content in contents if isinstance(content, list) for part in content]
    schemas = {tool["name"]: tool.get("input_schema") for tool in body.get("tools", [])}
    # Qwen Code gives itself out as Claude Code to a server that is not Anthropic's.
    client = "qwen" if "read_file" in schemas else "claude"
    return Request(
        client="opencode" if "opencode" in headers.get("user-agent", "") else client,
        key=headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer "),
        model=body["model"],
        effort=body.get("output_config", {}).get("effort"),
        schema=schemas.get(REPLY_TOOL),
        user_texts=[text for content in contents for text in texts(content)],
        tool_results=["\n".join(texts(part["content"])) for part in parts if part["type"] == "tool_result"],
    )


def stream(serial: int, request: Request, action: Action) -> list[Json]:
    block, delta = content(serial, request, action)
    usage = {
        "input_tokens": BILL["input"],
        "cache_read_input_tokens": BILL["cache_read"],
        "cache_creation_input_tokens": BILL["cache_write"],
        "output_tokens": 1,
    }
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": request.model}
    stop = {"stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": BILL["output"]}},
        {"type": "message_stop"},
    ]


def content(serial: int, request: Request, action: Action) -> tuple[Json, Json]:
    """An empty block, and the delta that fills it."""

    def call(name: str, arguments: Json) -> tuple[Json, Json]:
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": name, "input": {}}
        return block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}

    def say(text: str) -> tuple[Json, Json]:
        return {"type": "text", "text": ""}, {"type": "text_delta", "text": text}

    shell, read, write = TOOLS[request.client]
    path_field = "filePath" if request.client == "opencode" else "file_path"
    match action:
        case Shell(command):
            return call(shell, {"command": command})
        case Read(path):
            return call(read, {path_field: path})
        case Write(path, text):
            return call(write, {path_field: path, "content": text})
        case Reply(value):
            return call(REPLY_TOOL, value) if request.schema else say(f"```json\n{json.dumps(value)}\n```")
        case Prose(text):
            return say(text)
