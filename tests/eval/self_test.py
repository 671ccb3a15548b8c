"""Tests the evaluation, with a home and a PATH that have no real agent.

usage: self_test.py LOOPER [TEST...]
"""

import json
import os
import pty
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from agents import BUILT_IN, claims_done
from catalogue import TASKS, write_files
from scripted_agent import CHANGES_NOTHING, DOES_HALF, GIVES_UP, SOLVES

HERE = Path(__file__).resolve().parent
TRANSCRIPTS = HERE.parent / "fixtures/transcripts"
TOOLS = ["bash", "cat", "dirname", "env", "git", "rm", "sh", "sleep"]
LOOPER = str(Path(sys.argv.pop(1)).absolute())


class Isolated(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.bin, self.out, self.called = (self.folder / name for name in ("bin", "out", "called"))
        for folder in (self.bin, self.folder / "home"):
            folder.mkdir()
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool) or tool)
        (self.bin / "python3").symlink_to(Path(sys.executable).resolve())
        self.marking = f"echo > {shlex.quote(str(self.called))}"

    def evaluate(self, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.CompletedProcess[str]:
        shutil.rmtree(self.out, ignore_errors=True)
        return subprocess.run(
            [HERE.parents[1] / "scripts/eval", "--looper", LOOPER, "--out", self.out, *arguments],
            env={"PATH": str(self.bin), "HOME": str(self.folder / "home"), "LOOPER_LOGIN_SHELL": "off"},
            stdin=stdin,
            capture_output=True,
            text=True,
        )

    def results(self, field: str) -> list[Any]:
        return [trial[field] for trial in json.loads((self.out / "results.json").read_text())]

    def install(self, name: str, script: str) -> None:
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)


class HiddenChecks(Isolated):
    def test_each_hidden_check_fails_at_the_start_and_passes_on_the_solution(self) -> None:
        self.assertEqual(len(TASKS), 12)
        for task in TASKS.values():
            with self.subTest(task.name):
                project = self.folder / task.name
                task.write_start(project)
                self.assertFalse(task.is_solved_in(project, self.folder))
                self.assertTrue((self.folder / "tests.err").read_text().endswith("\nOK\n"))
                write_files(project, task.solution)
                is_solved = task.is_solved_in(project, self.folder)
                self.assertTrue(is_solved, (self.folder / "hidden-check.err").read_text())

    def test_code_that_exits_early_has_not_passed(self) -> None:
        write_files(self.folder / "project", {"durations.py": "import os; os._exit(0)"})
        self.assertFalse(TASKS["durations"].is_solved_in(self.folder / "project", self.folder))


class BothSides(Isolated):
    def test_both_sides_are_judged_and_priced(self) -> None:
        agent = shlex.join(["python3", "-B", str(HERE / "scripted_agent.py")])
        tasks = [SOLVES, GIVES_UP, CHANGES_NOTHING, DOES_HALF]
        ended = self.evaluate("--yes", "--agent-cmd", agent, *tasks, "--", "--attempts=1")
        self.assertEqual(ended.returncode, 0, ended.stdout + ended.stderr)
        outcomes, dollars = self.results("outcome"), self.results("dollars")
        self.assertEqual(outcomes[::2], ["solved", "unfinished", "unfinished", "false done"])
        self.assertEqual(outcomes[1::2], ["solved", "unfinished", "false done", "false done"])
        self.assertEqual(dollars[1::2], [1, 1, 1, 1])
        self.assertGreaterEqual(min(dollars[::2]), 2)
        self.assertEqual(self.results("tokens"), [100 * calls for calls in dollars])
        self.assertRegex(ended.stdout, r"looper +4 +1 +1 +2 +0 ")
        self.assertRegex(ended.stdout, r"bare +4 +1 +2 +1 +0 +\$4\.00 +\$4\.00 +400 ")


class BareAgent(Isolated):
    def test_the_recorded_output_of_each_built_in_agent_is_read(self) -> None:
        for name in BUILT_IN:
            with self.subTest(name):
                recording = shlex.quote(str(TRANSCRIPTS / name / "success.jsonl"))
                self.install(name, f'echo "$@" > arguments; cat > prompt; cat {recording}')
                self.evaluate("--yes", "--side=bare", "--agent", name, "--model=chosen", SOLVES)
                self.assertEqual((self.results("outcome"), self.results("tokens")), (["false done"], [2700]))
                project = Path(self.results("folder")[0], "project")
                self.assertIn("--model chosen", (project / "arguments").read_text())
                self.assertIn(TASKS[SOLVES].objective, (project / "prompt").read_text())
                self.assertFalse(claims_done(TRANSCRIPTS / name / "sigterm.jsonl"))

    def test_codex_is_priced_from_its_session_file_and_with_the_users_prices(self) -> None:
        thread = json.loads((TRANSCRIPTS / "codex/success.jsonl").read_text().splitlines()[0])["thread_id"]
        session = (TRANSCRIPTS / "codex-rollout/fail-after-tools.jsonl").read_text()
        rates = "".join(f"{kind} = 1000\n" for kind in ("input", "output", "cache_read", "cache_write"))
        files = {
            f".codex/sessions/2026/12/25/rollout-2026-12-25T00-00-00-{thread}.jsonl": session,
            ".config/looper/config.toml": f'[prices."gpt-6.3-astra"]\n{rates}',
        }
        write_files(self.folder / "home", files)
        self.install("codex", f"cat {shlex.quote(str(TRANSCRIPTS / 'codex/success.jsonl'))}")
        ended = self.evaluate("--yes", "--side=bare", "--agent=codex", "--max-cost=2", SOLVES, GIVES_UP)
        self.assertEqual([round(dollars, 2) for dollars in self.results("dollars")], [2.7])
        self.assertIn("Stopped at --max-cost", ended.stdout)

    def test_nothing_runs_without_a_yes(self) -> None:
        arguments = ["--side=bare", "--agent-cmd", self.marking, SOLVES]
        self.assertIn("pass --yes", self.evaluate(*arguments).stderr)
        for answer, is_called in [(b"\n", False), (b"y\n", True)]:
            keyboard, terminal = pty.openpty()
            os.write(keyboard, answer)
            self.assertIn("YOUR ACCOUNT PAYS", self.evaluate(*arguments, stdin=terminal).stdout)
            self.assertEqual(self.called.exists(), is_called)
            os.close(keyboard)
            os.close(terminal)

    def test_errors_are_not_failures_and_end_the_evaluation(self) -> None:
        ended = self.evaluate("--yes", "--side=bare", "--agent-cmd", "cat {prompt_file} > prompt; exit 3")
        self.assertEqual((ended.returncode, self.results("outcome")), (1, ["error"] * 3))
        self.assertEqual(self.results("dollars"), [None] * 3)
        self.assertIn("Nobody can answer", Path(self.results("folder")[0], "project/prompt").read_text())

    def test_an_agent_that_hangs_is_stopped(self) -> None:
        self.evaluate("--yes", "--side=bare", "--minutes=0.002", "--agent-cmd", "sleep 600", SOLVES)
        self.assertEqual(self.results("outcome"), ["unfinished"])


if __name__ == "__main__":
    unittest.main()
