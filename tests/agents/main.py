"""Runs the scenarios. `scripts/test-agents` isolates and starts this: main.py FOLDER [NAME...]"""

import os
import shutil
import socket
import sys
import textwrap
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from expect import Expect
from scenarios import SCENARIOS
from world import World


def play(folder: Path) -> bool:
    """Plays the scenario that the folder is named after, and keeps the folder if it fails."""
    started, world, expect = time.monotonic(), World(folder), Expect()
    try:
        SCENARIOS[folder.name](world, expect)
        expect.equal("processes left behind", world.processes(), {})
    except Exception:
        expect.failures.append(traceback.format_exc())
    finally:
        world.close()
    expect.equal("the model's complaints", world.model.complaints[:1], [])

    verdict = "FAILED" if expect.failures else "ok"
    report = f"{verdict:6} {folder.name} ({expect.count} checks, {time.monotonic() - started:.0f} s)\n"
    if expect.failures:
        details = [*expect.failures, "Looper printed:", world.printed(), f"Kept: {folder}\n"]
        report += textwrap.indent("\n".join(details), "    ")
    else:
        shutil.rmtree(folder)
    print(report, end="", flush=True)
    return not expect.failures


def main(folder: str, *wanted: str) -> int:
    if os.geteuid() == 0 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This must not run as root or with a network. Use scripts/test-agents.")
    names = [name for name in SCENARIOS if not wanted or any(part in name for part in wanted)]
    if not names:
        sys.exit(f"No such scenario. There are: {', '.join(SCENARIOS)}")
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        results = list(pool.map(play, [Path(folder, name) for name in names]))
    finally:
        # After Ctrl-C, start no more of them.
        pool.shutdown(cancel_futures=True)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
