"""Runs `looper prove` on each of a repository's last commits, and counts those that need a look.

usage: replay.py LOOPER REPOSITORY COMMITS [OPTION...]    the options go to `looper prove`
"""

import json
import subprocess
import sys
from collections import Counter


def main() -> None:
    looper, repository, count, *options = sys.argv[1:]
    log = ["git", "log", "--first-parent", f"--max-count={count}", "--format=%h %s"]
    totals: Counter[str] = Counter()
    for line in subprocess.check_output(log, cwd=repository, text=True).splitlines():
        commit = line.split()[0]
        command = [looper, "prove", f"{commit}~..{commit}", "--json", *options]
        ended = subprocess.run(command, cwd=repository, text=True, capture_output=True, check=False)
        if ended.returncode not in (0, 2):
            verdict, detail = "error", ended.stderr
        elif (report := json.loads(ended.stdout))["failure"]:
            verdict, detail = "checks fail", report["failure"]["excerpt"][-200:]
        elif report["suspicion"]:
            verdict, detail = "held", json.dumps(report["suspicion"])
        else:
            verdict, detail = report["proof"]["kind"], report["proof"]["summary"]
        totals[verdict] += 1
        print(f"{verdict}: {line}\n    {detail}", flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main()
