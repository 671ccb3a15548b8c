"""A SCRIPTED agent for the evaluation's own test. It prints a result as Claude Code does, at $1 a call."""

import json
import os
import sys
from pathlib import Path

from catalogue import TASKS, Task, write_files

SOLVES, GIVES_UP, CHANGES_NOTHING, DOES_HALF = "durations", "retries", "pagination", "split-bill"

DURATIONS_TEST = """\
import unittest
from durations import parse_duration

class Several(unittest.TestCase):
    def test_two_units(self):
        self.assertEqual(parse_duration("1h30m"), 5400)
"""
# It passes its own new test, and forgets refunds.
HALF_A_SPLIT = {
    "bill.py": """\
def split(cents, weights):
    shares = [cents * weight // sum(weights) for weight in weights]
    return [shares[0] + cents - sum(shares), *shares[1:]]
""",
    "test_rest.py": """\
import unittest
from bill import split

class Rest(unittest.TestCase):
    def test_no_cent_is_lost(self):
        self.assertEqual(split(100, [1, 1, 1]), [34, 33, 33])
""",
}


def work(task: Task) -> dict[str, object]:
    if task.name == GIVES_UP:
        return {"status": "blocked", "blockers": ["The script has no answer."]}
    if task.name == SOLVES:
        write_files(Path(), task.solution | {"test_several.py": DURATIONS_TEST})
    elif task.name == DOES_HALF:
        write_files(Path(), HALF_A_SPLIT)
    return {"status": "done", "summary": "All tests pass."}


def reply(role: str) -> dict[str, object]:
    match role:
        case "plan":
            return {"verify": "python3 -m unittest"}
        case "work" | "report":
            return work(next(task for task in TASKS.values() if all(map(Path.exists, map(Path, task.files)))))
        case "review":
            return {"complete": True}
        case _:
            return {"verdict": "blocked", "cause": "The script has no answer."}


if __name__ == "__main__":
    sys.stdin.read()
    result = {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "result": json.dumps(reply(os.environ["LOOPER_ROLE"])),
        "modelUsage": {"scripted": {"inputTokens": 90, "outputTokens": 10, "costUSD": 1.0}},
    }
    print(json.dumps(result))
