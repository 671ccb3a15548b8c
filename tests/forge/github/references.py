"""Whom a text mentions and which issues it closes, after GitHub's documentation."""

import html
import re

CODE = re.compile(
    r"^ {0,3}(`{3,}|~{3,}).*?^ {0,3}\1|(?<![`\\])(`+)(?!`)[^\n]*?(?<!`)\2(?!`)", re.DOTALL | re.MULTILINE
)
CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:\S*#|\S+/issues/|GH-)(\d+)", re.IGNORECASE
)


def prose(markdown: str) -> str:
    """Without code, and with escapes undone, since GitHub looks for references in the rendered text."""
    return html.unescape(re.sub(r"\\([^\w\s])", r"\1", CODE.sub(" code ", markdown)))


def mentioned_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w`])@([\w-]+)", text))


def closed_by(text: str) -> set[int]:
    return set(map(int, CLOSING.findall(text)))
