"""Gives small tasks to Looper and to the bare agent, and judges both by hidden checks. It spends money."""

import argparse
import dataclasses
import json
import math
import os
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from agents import BUILT_IN, Agent
from catalogue import TASKS
from trial import Outcome, Setup, Side, Trial, carry_out

# More errors in a row than this mean a broken login or a usage limit.
MOST_ERRORS = 2
INTERRUPTED = 130


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def read_arguments() -> tuple[argparse.Namespace, Setup]:
    parser = argparse.ArgumentParser(
        prog="scripts/eval",
        description=__doc__,
        epilog=f"Flags after `--` go to `looper do`. The tasks: {', '.join(TASKS)}.",
    )
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="by default, all")
    agents = parser.add_mutually_exclusive_group(required=True)
    agents.add_argument("--agent", choices=BUILT_IN)
    agents.add_argument("--agent-cmd", metavar="COMMAND", help="any command, as Looper takes it")
    parser.add_argument("--model", help="of --agent, for both sides")
    parser.add_argument("--side", type=Side, choices=list(Side), help="by default, both")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="trials of each task on each side")
    parser.add_argument("--minutes", type=positive, default=15, help="for one trial (default: 15)")
    parser.add_argument(
        "--max-cost", type=positive, default=30, metavar="DOLLARS", help="then no task begins (default: 30)"
    )
    parser.add_argument("--looper", default="looper", metavar="PROGRAM", help="by default, the one on PATH")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the results")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    own = sys.argv[1:]
    split = own.index("--") if "--" in own else len(own)
    given = parser.parse_intermixed_args(own[:split])

    if unknown := [name for name in given.tasks if name not in TASKS]:
        parser.error(f"there is no task {', '.join(unknown)}; choose from {', '.join(TASKS)}")
    if given.repeat < 1:
        parser.error("--repeat must be at least 1")
    if given.model and not given.agent:
        parser.error("--model is for --agent; name the model in your command")
    if given.out and given.out.exists():
        parser.error(f"{given.out} exists; name a new folder")
    model = given.model or (os.environ.get(f"{given.agent.upper()}_MODEL") if given.agent else None)
    agent = Agent(given.agent, given.agent_cmd, model)
    if not (looper := shutil.which(given.looper)):
        parser.error(f"cannot find {given.looper}; run scripts/install, or name the program with --looper")
    for program in ("git", agent.program()):
        if not shutil.which(program):
            parser.error(f"cannot find {program}; install it")
    return given, Setup(Path(looper).absolute(), agent, own[split + 1 :], given.minutes * 60)


def announce(given: argparse.Namespace, setup: Setup, names: list[str], sides: list[Side]) -> None:
    trials = len(names) * len(sides)
    print(f"Trials: {trials}, one at a time, of at most {given.minutes:g} minutes each. YOUR ACCOUNT PAYS.")
    print(f"  Tasks:  {', '.join(dict.fromkeys(names))}")
    if Side.LOOPER in sides:
        flags = " ".join([*setup.agent.looper_flags(), *setup.looper_flags])
        print(f"  Looper: `looper do {flags}`, with your own settings. It makes several calls for a task.")
    if Side.BARE in sides:
        print(f"  Bare:   one call of `{setup.agent}`, with NO SANDBOX and no permission prompts.")
    print("The hidden checks run the agent's code with no sandbox. A container or a spare machine is safest.")
    print(f"No further task begins once ${given.max_cost:g} is spent. Unpriced calls do not count.")


def is_agreed() -> bool:
    if not sys.stdin.isatty():
        print("Nothing was run. With no terminal to ask at, pass --yes.", file=sys.stderr)
        return False
    try:
        return input("Go ahead? [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, KeyboardInterrupt):
        return False


def reason_to_stop(trials: list[Trial], max_cost: float) -> str | None:
    latest = trials[-MOST_ERRORS - 1 :]
    if len(latest) > MOST_ERRORS and all(trial.outcome is Outcome.ERROR for trial in latest):
        return f"Stopped after {len(latest)} errors in a row."
    if sum(trial.dollars or 0 for trial in trials) >= max_cost:
        return "Stopped at --max-cost."
    return None


def money(dollars: float | None) -> str:
    return "unknown" if dollars is None else f"${dollars:.2f}"


def summary(trials: list[Trial], sides: list[Side]) -> str:
    rows = [["", "trials", *Outcome, "cost", "per solved", "tokens", "minutes"]]
    for side in sides:
        own = [trial for trial in trials if trial.side is side]
        counts = Counter(trial.outcome for trial in own)
        costs = [trial.dollars for trial in own if trial.dollars is not None]
        tokens = [trial.tokens for trial in own if trial.tokens is not None]
        # A sum that lacks some trials is only a lower bound.
        more_cost, more_tokens = ("+" if 0 < len(known) < len(own) else "" for known in (costs, tokens))
        solved = counts[Outcome.SOLVED]
        rows.append(
            [
                side,
                str(len(own)),
                *(str(counts[outcome]) for outcome in Outcome),
                money(sum(costs) if costs else None) + more_cost,
                money(sum(costs) / solved if costs else None) + more_cost if solved else "-",
                f"{sum(tokens):,}{more_tokens}" if tokens else "unknown",
                f"{sum(trial.seconds for trial in own) / 60:.1f}",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def main() -> int:
    given, setup = read_arguments()
    names = list(dict.fromkeys(given.tasks or TASKS)) * given.repeat
    sides = [given.side] if given.side else list(Side)
    announce(given, setup, names, sides)
    if not given.yes and not is_agreed():
        return 1
    out = (given.out or Path(tempfile.mkdtemp(prefix="looper-eval-"))).resolve()
    # The agent has a session of its own, and would go on spending.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    trials: list[Trial] = []
    code = 0
    try:
        for number, name in enumerate(names, 1):
            # Only between tasks, so that both sides have had the same ones.
            if reason := reason_to_stop(trials, given.max_cost):
                print(reason)
                code = 1
                break
            for side in sides:
                trial = carry_out(TASKS[name], side, setup, out / f"{number:02}-{name}-{side}")
                trials.append(trial)
                (out / "results.json").write_text(json.dumps(list(map(dataclasses.asdict, trials)), indent=2))
                see = f"  see {trial.folder}/run.err and run.out" if trial.outcome is Outcome.ERROR else ""
                print(f"{name:<17}{side:<8}{trial.outcome:<12}{money(trial.dollars)}{see}", flush=True)
    except KeyboardInterrupt:
        print("\nInterrupted. What the last trial spent is not counted.")
        code = INTERRUPTED
    print(f"\n{summary(trials, sides)}\n\nFiles, logs and results.json are in {out}")
    print("With so few trials, a difference of one or two may well be chance.")
    return code or int(any(trial.outcome is Outcome.ERROR for trial in trials))


if __name__ == "__main__":
    sys.exit(main())
