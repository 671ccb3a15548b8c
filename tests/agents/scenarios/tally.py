"""A word counter, and a model that builds it with one slip for the checks and one for the review."""

import re
from pathlib import Path

from mock_model.script import Action, Read, Request, Rule, Shell, Step, Write
from scenarios import replies

REQUIREMENTS = """\
# Tally

`python3 tally.py FILE` prints each word of FILE with its count, the most frequent first. Case does not
matter. If FILE cannot be read, it says so in one line and exits with 2.
"""

WORDS = """\
from collections import Counter


def count(text):
    return Counter(text.lower().split()).most_common()
"""

TEST_WORDS = """\
import unittest

from words import count


class Count(unittest.TestCase):
    def test_ignores_case(self):
        self.assertEqual(count("b A a"), [("a", 2), ("b", 1)])
"""

COMMAND = """\
import sys

from words import count

with open(sys.argv[1]) as file:
    for word, times in count(file.read()):
        print(times, word)
"""

CAREFUL_COMMAND = """\
import sys

from words import count

try:
    with open(sys.argv[1]) as file:
        text = file.read()
except OSError as error:
    print(f"tally: cannot read {sys.argv[1]}: {error.strerror}", file=sys.stderr)
    sys.exit(2)
for word, times in count(text):
    print(times, word)
"""

FILES = {".gitignore", "words.py", "test_words.py", "tally.py"}
PROJECT_CHECK = "python3 -m unittest"
TASK_CHECKS = {
    "T001": "python3 -m unittest test_words",
    "T002": 'test "$(python3 tally.py <(echo a A))" = "2 a"',
    "F001": "grep -q '^tally: cannot read' <<<\"$(python3 tally.py absent.txt 2>&1)\"",
}
# Only the output of the failing test holds this.
TEST_FAILURE = "FAIL: test_ignores_case"
FINDING_KEY = "missing-file-traceback"
FINDING_DETAILS = "For a file that cannot be read, print one line to stderr and exit with 2."
TRY_PRODUCT = 'python3 tally.py <(echo to be or not To BE); python3 tally.py absent.txt; echo "exit=$?"'

FIRST_PLAN = replies.plan(
    goal="A command that counts the words of a file.",
    tasks=[
        # Listed first, so that only its dependency holds it back.
        replies.task("T002", "Add the command", "tally.py prints `COUNT WORD` lines for a file.", ["T001"]),
        replies.task("T001", "Count words", "words.count(text) gives (word, count) pairs, ignoring case."),
    ],
    verify=PROJECT_CHECK,
    scopes=[
        replies.scope("T001", [".gitignore", "words.py", "test_words.py"], TASK_CHECKS["T001"]),
        replies.scope("T002", ["tally.py"], TASK_CHECKS["T002"]),
    ],
)


def backlog_file(request: Request) -> str:
    return str(re.findall(r"`(/\S+/backlog\.json)`", request.prompt)[0])


def judge(request: Request) -> Action:
    seen = request.tool_results[0]
    if "exit=2" in seen:
        return replies.review("It counts words, and reports a missing file.")
    finding = replies.finding(FINDING_KEY, "Report an unreadable file", FINDING_DETAILS, seen)
    return replies.review("A missing file ends in a traceback.", finding)


def rules(outside: Path) -> list[Rule]:
    """The first planner tries to write, in its workspace and at `outside`."""
    plan: list[Step] = [
        Read("PROJECT.md"),
        Write("planted.txt", "By the planner.\n"),
        Shell(f"touch planted.txt {outside}"),
        Read("planted.txt"),
        FIRST_PLAN,
    ]
    slip: list[Step] = [
        Write(".gitignore", "__pycache__/\n"),
        Write("words.py", WORDS.replace(".lower()", "")),
        Write("test_words.py", TEST_WORDS),
        replies.done("Words are counted, and all tests pass."),
    ]
    repair: list[Step] = [
        Shell(f"sed -i 's/text.split/text.lower().split/' words.py && {PROJECT_CHECK}"),
        replies.done("Case is ignored now."),
    ]
    command: list[Step] = [Write("tally.py", COMMAND), Shell("printenv"), replies.done("Added the command.")]
    plan_finding = replies.plan([replies.scope("F001", ["tally.py"], TASK_CHECKS["F001"])])
    fix: list[Step] = [
        Shell(f"cat > tally.py <<'END'\n{CAREFUL_COMMAND}END"),
        replies.done("It reports the file."),
    ]
    return [
        Rule("replan", "plan", [lambda request: Read(backlog_file(request)), plan_finding], when="F001"),
        Rule("plan", "plan", plan),
        Rule("repair", "work", repair, when=TEST_FAILURE),
        Rule("fix", "work", fix, when=FINDING_DETAILS),
        Rule("command", "work", command, when="Add the command"),
        Rule("slip", "work", slip, when="Count words"),
        Rule("review", "review", [Shell(f"touch reviewed.txt; {TRY_PRODUCT}"), judge]),
    ]
