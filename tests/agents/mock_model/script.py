"""What the model is asked, and the rules by which it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

# What every answered request bills, under Looper's names. No count is a small multiple of another, so
# one that is booked twice or under the wrong name shows.
BILL = {"input": 101, "cache_read": 1009, "cache_write": 211, "output": 53}

# The suite's only knowledge of how Looper's prompts are worded.
OPENINGS = {
    "plan": "You are the planner",
    "work": "You are a worker",
    "report": "You are reporting",
    "diagnose": "You are diagnosing",
    "review": "You are the final reviewer",
    "task review": "You are a reviewer for Looper, which runs coding agents unattended. A worker",
}


@dataclass(frozen=True)
class Request:
    client: str
    key: str
    model: str
    effort: str | None
    schema: Json | None
    # The CLIs add user messages of their own around Looper's prompt.
    user_texts: list[str]
    tool_results: list[str]

    @property
    def bill(self) -> dict[str, int]:
        """Google has no cache writes."""
        return BILL | {"cache_write": 0} if self.client == "gemini" else BILL

    @property
    def prompt(self) -> str:
        return next((text for text in self.user_texts if text.startswith(tuple(OPENINGS.values()))), "")

    @property
    def role(self) -> str | None:
        return next((role for role, opening in OPENINGS.items() if self.prompt.startswith(opening)), None)


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Write:
    """Creates a file with the CLI's own editing tool."""

    path: str
    content: str


@dataclass(frozen=True)
class Reply:
    value: Json


@dataclass(frozen=True)
class Prose:
    text: str


Action = Shell | Read | Write | Reply | Prose
Step = Action | Callable[[Request], Action]


@dataclass(frozen=True)
class Rule:
    """Plays one agent call. It keeps no state, so calls that overlap cannot disturb each other."""

    name: str
    role: str
    steps: Sequence[Step]
    # Text that the prompt must hold.
    when: str = ""

    def matches(self, request: Request) -> bool:
        return request.role == self.role and self.when in request.prompt

    def action(self, request: Request) -> Action:
        """Each tool result advances one step, and the last step repeats."""
        step = self.steps[min(len(request.tool_results), len(self.steps) - 1)]
        return step(request) if callable(step) else step


def texts(content: str | list[Json]) -> list[str]:
    """The APIs give content as a string or as a list of parts."""
    return [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]
