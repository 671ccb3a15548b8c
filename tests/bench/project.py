"""A throwaway repository with a backlog, and the two ways to work through it."""

import json
import os
import shlex
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
AGENT = HERE / "agent.sh"
# For a machine that reaches the registries through a proxy.
CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "PIP_CERT", "SSL_CERT_FILE"]
FILES_IN_A_FOLDER = 50
# The repository keeps its size however many tasks there are, and tasks that run together never meet.
CHANGE_A_FILE = 'n=$((LOOPER_TASK_ID % 100)); echo "task $LOOPER_TASK_ID" >> "src/$((n / 50))/$n.txt"'
INSTANT_CHECK = "test -e PROJECT.md"
# For a minute after a deletion, ext4 without a journal is slow to create files.
# So each run pays for the one before it.
REST_SECONDS = float(os.environ.get("BENCH_REST", "0"))


@dataclass
class Project:
    looper: Path
    folder: Path
    tasks: int = 0

    @property
    def root(self) -> Path:
        return self.folder / "project"

    @property
    def environment(self) -> dict[str, str]:
        return {
            **{name: value for name, value in os.environ.items() if name in CERTIFICATES},
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "BENCH": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LOOPER_AGENT_CMD": shlex.join(["sh", str(AGENT)]),
            "LOOPER_LOGIN_SHELL": "off",
            "CARGO_HOME": os.environ.get("CARGO_HOME", str(Path.home() / ".cargo")),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        }

    def run(self, *command: str | Path, stdin: bytes = b"") -> str:
        ended = subprocess.run(command, cwd=self.root, env=self.environment, input=stdin, capture_output=True)
        if ended.returncode != 0:
            raise SystemExit(f"{command} exited with {ended.returncode}:\n{ended.stderr.decode()[-3000:]}")
        return ended.stdout.decode().strip()

    def timed(self, *command: str | Path) -> float:
        started = time.perf_counter()
        self.run(*command)
        return time.perf_counter() - started

    def fill(self, files: int) -> None:
        """With files of about 400 bytes."""
        for number in range(files):
            path = self.root / f"src/{number // FILES_IN_A_FOLDER}/{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"line {line} of file {number}\n" for line in range(20)))

    def begin(self, tasks: int, work: str = CHANGE_A_FILE, done: int = 0, plan: object = None) -> None:
        """Commits the files with a backlog, whose first tasks are `done`, and lets the disk rest."""
        self.tasks = tasks - done
        backlog = [
            {
                "id": str(number),
                "title": f"Make change {number}",
                "priority": 3,
                "status": "todo" if number > done else "done",
            }
            for number in range(1, tasks + 1)
        ]
        task_file = {"schema_version": 1, "goal": "Speed", "source_files": ["PROJECT.md"], "tasks": backlog}
        (self.root / "to-do.json").write_text(json.dumps(task_file, indent=2))
        (self.root / "PROJECT.md").write_text("Make the changes.\n")
        (self.folder / "plan.json").write_text(json.dumps(plan or {}))
        (self.folder / "work.sh").write_text(work)
        (self.folder / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@localhost\n")
        self.run("git", "init", "--quiet")
        self.run("git", "add", "--all")
        self.run("git", "-c", "gc.auto=0", "commit", "--quiet", "--message", "Start")
        self.run("git", "repack", "-adq")
        os.sync()
        time.sleep(REST_SECONDS)

    def with_looper(self, *options: str, check: str | None = INSTANT_CHECK) -> float:
        """With no `check`, the planner's counts."""
        seconds = self.timed(self.looper, "--once", *(["--verify", check] if check else []), *options)
        published = self.run("git", "rev-list", "--count", "--grep=^Looper-Task: ", "refs/looper/accepted")
        if int(published) != self.tasks:
            raise SystemExit(f"Looper published {published} of {self.tasks} tasks")
        return seconds

    def with_plain_git(self) -> float:
        return self.timed("bash", HERE / "baseline.sh", str(self.tasks), AGENT, INSTANT_CHECK)

    @contextmanager
    def controller(self) -> Iterator[int]:
        """The process id of one that has finished the backlog and stays."""
        command: Sequence[str | Path] = [self.looper, "--quiet", "--verify", INSTANT_CHECK]
        quiet = subprocess.DEVNULL
        child = subprocess.Popen(command, cwd=self.root, env=self.environment, stdout=quiet, stderr=quiet)
        try:
            while json.loads(self.run(self.looper, "status", "--json"))["state"] != "complete":
                if child.poll() is not None:
                    raise SystemExit(f"the controller exited with {child.returncode}")
                time.sleep(0.2)
            yield child.pid
        finally:
            child.terminate()
            child.wait()

    @contextmanager
    def dashboard(self) -> Iterator[Callable[[str], bytes]]:
        """Runs the backlog with `--web-ui`, and gives a function that reads one of the page's reports."""
        command: Sequence[str | Path] = [self.looper, "--quiet", "--verify", INSTANT_CHECK, "--web-ui"]
        with subprocess.Popen(command, cwd=self.root, env=self.environment, stdout=subprocess.PIPE) as child:
            try:
                address = next(iter(child.stdout or []), b"").decode().split()[-1]
                browser = urllib.request.build_opener(
                    urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
                )
                page = browser.open(address).url
                yield lambda path: bytes(browser.open(f"{page}api/{path}").read())
            finally:
                child.terminate()

    def worker_calls(self) -> int:
        return len(self.run("git", "for-each-ref", "refs/looper/evidence/*/*-work-*").splitlines())

    def events(self) -> int:
        return int(self.run("git", "rev-list", "--count", "refs/looper/journal"))


@contextmanager
def empty_project(looper: Path) -> Iterator[Project]:
    with TemporaryDirectory(prefix="looper-bench-") as folder:
        project = Project(looper, Path(folder).resolve())
        project.root.mkdir()
        yield project


@contextmanager
def project_with(looper: Path, tasks: int, files: int = 100, work: str = CHANGE_A_FILE) -> Iterator[Project]:
    with empty_project(looper) as project:
        project.fill(files)
        project.begin(tasks, work)
        yield project
