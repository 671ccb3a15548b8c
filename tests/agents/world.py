"""One scenario's own project, home and model, and the Looper processes that run in them."""

import contextlib
import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from mock_model.server import KEY, Model
from project import Project

# Only bounds a hang. Nothing waits this long when all is well.
PATIENCE_SECONDS = 240

CODEX_CONFIG = """\
openai_base_url = "{url}/v1"
chatgpt_base_url = "{url}/backend-api"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
"""

# Both allow the shell and edits, as a user's might, so that a planner's refusals are Looper's doing.
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    # Left to choose, it would first ask a model which model to use.
    "model": {"name": "gemini-2.5-flash"},
    "privacy": {"usageStatisticsEnabled": False},
    "tools": {"allowed": ["run_shell_command", "write_file"]},
}
QWEN_SETTINGS = {
    "security": {"auth": {"selectedType": "anthropic"}},
    "model": {"name": "claude-sonnet-4-5"},
    "privacy": {"usageStatisticsEnabled": False},
}
OPENCODE_SETTINGS = {
    "model": "anthropic/claude-sonnet-4-5",
    "permission": {"*": "ask", "bash": "allow", "edit": "allow"},
    "agent": {"build": {"permission": {"bash": "allow", "edit": "allow"}}},
}


class World:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        # Variables that Looper does not get after all.
        self.withheld: set[str] = set()
        self.log = folder / "looper.log"
        self.model = Model(folder / "requests.jsonl")
        self.project = Project(folder / "project", self.environment())
        self.project.path.mkdir(parents=True)
        provider = {"anthropic": {"options": {"baseURL": f"{self.model.url}/v1"}}}
        opencode = {"provider": provider, **OPENCODE_SETTINGS}
        for name, text in {
            ".codex/config.toml": CODEX_CONFIG.format(url=self.model.url),
            ".gemini/settings.json": json.dumps(GEMINI_SETTINGS),
            ".qwen/settings.json": json.dumps(QWEN_SETTINGS),
            ".config/opencode/opencode.json": json.dumps(opencode),
        }.items():
            (self.home / name).parent.mkdir(parents=True)
            (self.home / name).write_text(text)
        # Login shells would otherwise get the system's PATH, with any agent that is installed there.
        (self.home / ".profile").write_text(f"PATH={os.environ['PATH']}\n")
        threading.Thread(target=self.model.serve_forever, daemon=True).start()

    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "CODEX_API_KEY": KEY,
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # By default Claude Code retries for three minutes, even a 401.
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            # OpenCode would wait for a package that it tries to install.
            "npm_config_offline": "true",
        }

    def start(self, *flags: str, **variables: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                ["looper", "--once", *flags],
                cwd=self.project.path,
                env={n: v for n, v in self.environment().items() if n not in self.withheld} | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def run(self, *flags: str, **variables: str) -> int:
        return self.start(*flags, **variables).wait(PATIENCE_SECONDS)

    def printed(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def processes(self) -> dict[int, str]:
        """Command lines by id. Tools leave their process group, but their HOME stays inside this world's."""
        found, mark = {}, b"HOME=" + bytes(self.home)
        for entry in Path("/proc").glob("[0-9]*"):
            # The process has ended, or is another user's.
            with contextlib.suppress(OSError):
                if any(one.startswith(mark) for one in (entry / "environ").read_bytes().split(b"\0")):
                    words = (entry / "cmdline").read_text(errors="replace")
                    found[int(entry.name)] = words.replace("\0", " ").strip()
        return found

    def close(self) -> None:
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.model.shutdown()
        self.model.server_close()


def wait_until(what: str, condition: Callable[[], bool], looper: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if looper.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"waited in vain until {what}")
        time.sleep(0.05)
