"""Tokens and dollars. Looper counts them for both sides, so that both have one reader and one price list."""

import json
import os
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from programs import commit_all, environment, run

# Looper would wait for the end of a usage limit that the output states.
READING_SECONDS = 30


@dataclass(frozen=True)
class Usage:
    """What the agent did not report, or what has no price, is None and not zero."""

    tokens: int | None = None
    dollars: float | None = None


def of_run(looper: Path, project: Path, variables: dict[str, str]) -> Usage:
    status = subprocess.run([looper, "status", "--json"], cwd=project, env=variables, capture_output=True)
    statistics = json.loads(status.stdout).get("statistics") if status.returncode == 0 else None
    models = statistics["usage"]["models"] if statistics else []
    if not models:
        return Usage()
    costs = [
        model["estimate"]["usd"] if model["estimate"] else model["reported_cost_usd"] for model in models
    ]
    tokens = sum(sum(model["tokens"].values()) for model in models)
    return Usage(tokens, None if None in costs else sum(costs))


def of_output(looper: Path, output: Path) -> Usage:
    """Plays a bare agent's output to Looper, as the answer to a question. No agent is called."""
    with tempfile.TemporaryDirectory(prefix="looper-eval-usage-") as name:
        scratch, project = Path(name), Path(name, "project")
        project.mkdir()
        commit_all(project)
        (project / "looper.toml").write_text(users_prices())
        (scratch / "output").write_bytes(output.read_bytes())
        # None of the user's settings apply, since they may name an agent to fall back on.
        variables = {key: value for key, value in environment().items() if not key.startswith("LOOPER_")} | {
            "XDG_CONFIG_HOME": str(scratch / "config"),
            "LOOPER_BASE_DIR": str(scratch / "runtime"),
            # A second call must not count it again.
            "LOOPER_AGENT_CMD": 'cat "$RECORDING" && rm "$RECORDING"',
            "RECORDING": str(scratch / "output"),
            "LOOPER_SANDBOX": "off",
            "LOOPER_LOGIN_SHELL": "off",
            "LOOPER_RATE_LIMIT_MAX": "1",
        }
        question = ["schedule", "add", "--every=1h", "--now", "--ask=What did it use?"]
        for arguments in (question, ["--once", "--yes"]):
            log = output.with_name("usage.out")
            run([looper, *arguments], project, log, READING_SECONDS, variables=variables)
        return of_run(looper, project, variables)


def users_prices() -> str:
    """The `prices` tables of the user's settings, which also price Looper's side."""
    file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "looper/config.toml")
    prices = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("prices", {}) if file.exists() else {}
    return "".join(
        f"prices.{json.dumps(model)}.{kind} = {dollars}\n"
        for model, rates in prices.items()
        for kind, dollars in rates.items()
    )
