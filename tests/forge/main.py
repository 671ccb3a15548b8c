"""Starts Gitea and runs the scenarios. `scripts/test-forge` isolates and starts this: main.py [NAME...]"""

import contextlib
import os
import shutil
import socket
import sys
import textwrap
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import invariants
from gitea.forge import Gitea
from gitea.instance import Instance
from github.forge import GitHub
from repository import Repository
from scenarios import SCENARIOS
from stage import RUNS, SUITE
from world import World

# Scenarios spend part of their time waiting for a poll or a retry.
SCENARIOS_PER_CORE = 2


def commit_project(folder: Path) -> Repository:
    project = Repository(shutil.copytree(SUITE / "project", folder))
    project.git("init", "--initial-branch=main")
    project.git("add", "--all")
    project.git("commit", "--message", "Start")
    return project


def play(name: str, gitea: Instance, project: Repository) -> bool:
    """Keeps the scenario's folder if it fails."""
    started, folder, failures = time.monotonic(), RUNS / name, []
    forge = Gitea(name, gitea) if name.endswith("_on_gitea") else GitHub(name, folder / "forge", project)
    with contextlib.closing(World(folder, forge)) as world:
        try:
            SCENARIOS[name](world)
            invariants.check(world)
        except Exception:
            failures.append(traceback.format_exc())
    failures += forge.complaints[:1]

    report = f"{'FAILED' if failures else 'ok':6} {name} ({time.monotonic() - started:.0f} s)\n"
    if failures:
        requests = [f"{one.status} {one.request}" for one in forge.traffic.exchanges]
        (folder / "requests").write_text("\n".join(requests))
        details = [*failures, *(clone.printed() for clone in world.clones), f"Kept: {folder}\n"]
        report += textwrap.indent("\n".join(details), "    ")
    else:
        shutil.rmtree(folder)
    print(report, end="", flush=True)
    return not failures


def main(*wanted: str) -> int:
    if os.geteuid() == 0 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This must not run as root or with a network. Use scripts/test-forge.")
    names = [name for name in SCENARIOS if not wanted or any(part in name for part in wanted)]
    if not names:
        sys.exit(f"No such scenario. There are: {', '.join(SCENARIOS)}")
    started = time.monotonic()
    with contextlib.closing(Instance(RUNS / "gitea")) as gitea:
        project = commit_project(gitea.folder / "project")
        gitea.add_users()
        gitea.add_template(project)
        pool = ThreadPoolExecutor(SCENARIOS_PER_CORE * len(os.sched_getaffinity(0)))
        try:
            results = list(pool.map(lambda name: play(name, gitea, project), names))
        finally:
            # After Ctrl-C, start no more of them.
            pool.shutdown(cancel_futures=True)
    if all(results):
        shutil.rmtree(gitea.folder)
    print(
        f"{results.count(True)} passed, {results.count(False)} failed, in {time.monotonic() - started:.0f} s"
    )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
