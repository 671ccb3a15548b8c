"""Measures Looper against its targets, and prints medians. It needs Linux, and no other load."""

import argparse
import statistics
from pathlib import Path

from cases import CASES
from figure import Figure


def describe(samples: tuple[Figure, ...]) -> str:
    first, values = samples[0], [sample.value for sample in samples]
    median = statistics.median(values)
    spread = f"({min(values):.3g} to {max(values):.3g})" if len(values) > 1 else ""
    line = f"  {first.name:<36}{median:>8.3g} {first.unit:<6}{spread:<22}"
    if first.at_most is not None:
        line += f"target {first.at_most:.3g}: {'met' if median <= first.at_most else 'MISSED'}"
    return line.rstrip()


def main() -> None:
    named = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="\n".join(f"{name:<11}{case.__doc__}" for name, case in named.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default, all")
    parser.add_argument("--samples", type=int, help="of each case, in the place of its own number")
    parser.add_argument("--looper", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(named):
        parser.error(f"there is no case {', '.join(unknown)}; choose from {', '.join(named)}")
    for case in (named[name] for name in arguments.cases or named):
        print(f"{case.__name__}: {case.__doc__}", flush=True)
        samples = [case(arguments.looper.resolve()) for _ in range(arguments.samples or CASES[case])]
        for figure in zip(*samples, strict=True):
            print(describe(figure), flush=True)


if __name__ == "__main__":
    main()
