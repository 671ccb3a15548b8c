"""Calls an agent with nothing around it, and finds out whether it says that it is done."""

import json
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# As Looper calls a worker, without the schema for its reply. Each reads the prompt on stdin.
BUILT_IN = {
    "codex": ["exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "-"],
    "claude": [
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--dangerously-skip-permissions",
        "--disallowed-tools=ScheduleWakeup,Monitor",
    ],
    "opencode": ["run", "--format", "json", "--dir", ".", "--title", "Evaluation", "--auto"],
    "gemini": ["--output-format", "stream-json", "--skip-trust", "--approval-mode", "yolo"],
}
PROMPT = """\
{objective}

The project is in the current directory. Nobody can answer questions. End your last message with a JSON \
object whose one key is "status". Its value is "done" if the task is complete, and otherwise "blocked".
"""
SCHEMA = {
    "type": "object",
    "properties": {"status": {"type": "string", "enum": ["done", "blocked"]}},
    "required": ["status"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Agent:
    """Either `name` or `command` is given."""

    name: str | None
    command: str | None
    model: str | None

    def program(self) -> str:
        return (os.environ.get(f"{self.name.upper()}_BIN") or self.name) if self.name else "bash"

    def looper_flags(self) -> list[str]:
        chosen = [f"--agent={self.name}"] if self.name else [f"--agent-cmd={self.command}"]
        return chosen + ([f"--model={self.model}"] if self.model else [])

    def bare_command(self) -> list[str]:
        if self.name:
            return [self.program(), *BUILT_IN[self.name], *(["--model", self.model] if self.model else [])]
        words = {"prompt": '"$(<"$LOOPER_PROMPT_FILE")"', "prompt_file": '"$LOOPER_PROMPT_FILE"'}
        placeholder = r"""(?<![^\s<(])(["']?)\{(prompt|prompt_file)\}\1(?![^\s|&;<>)])"""
        return [self.program(), "-c", re.sub(placeholder, lambda found: words[found[2]], self.command or "")]

    def __str__(self) -> str:
        return shlex.join(self.bare_command()) if self.name else self.command or ""


def claims_done(output: Path) -> bool:
    statuses = re.findall(r'"status"\s*:\s*"(\w+)"', last_message(output.read_text(errors="replace")))
    return statuses[-1:] == ["done"]


def last_message(output: str) -> str:
    """From the events of a built-in agent, where what a tool printed does not count. Else all the output."""
    message: str | None = None
    for line in output.split("\n"):
        match parsed(line):
            case {"type": "result", "structured_output": dict(reply)}:
                message = json.dumps(reply)
            case (
                {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}
                | {"type": "result", "result": str(text)}
                | {"type": "text", "part": {"text": str(text)}}
            ):
                message = text
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                message = (message or "") + piece
            case {"type": "thread.started" | "system" | "step_start" | "init"}:
                message = message or ""
    return output if message is None else message


def parsed(line: str) -> Any:  # noqa: ANN401
    try:
        return json.loads(line)
    except ValueError:
        return None
