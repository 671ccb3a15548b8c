"""Starts the cluster and runs the scenarios, up to the first that fails. See scripts/test-cluster."""

import sys
import time
from pathlib import Path

from machines import Cluster, run
from scenarios import SCENARIOS


def main(stage: str, looper: str, *names: str) -> None:
    chosen = [one for one in SCENARIOS if not names or any(name in one.__name__ for name in names)]
    if not chosen:
        raise SystemExit(f"no such scenario; choose from {', '.join(one.__name__ for one in SCENARIOS)}")
    cluster = Cluster(Path(stage), Path(looper))
    print(f"{run('srun', '--version')}, {run('sh', '-c', 'ssh -V 2>&1')}", flush=True)
    for scenario in chosen:
        cluster.await_idle()
        started = time.monotonic()
        scenario(cluster)
        print(f"ok {scenario.__name__} ({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
