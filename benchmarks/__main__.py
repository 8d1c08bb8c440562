"""Prints the tables of docs/performance.md, and draws its chart. Run it on an idle machine."""

import argparse
from functools import partial
from pathlib import Path

from . import costs, growth, load, messaging, turns
from .harness import Bench

PARTS = ("turns", "messaging", "costs", "growth", "load")


def main(*given: str) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part; may be repeated")
    parser.add_argument("--tiny", action="store_true", help="only show that each part still runs")
    parser.add_argument("--repeats", type=int, default=3, help="interleaved runs behind each median")
    parser.add_argument("--commands", type=Path, help="JSON Lines with a `command`, for the signature row")
    parser.add_argument("--chart", type=Path, default=Path("docs/latency.png"))
    arguments = parser.parse_args(given or None)
    bench = Bench(arguments.tiny, 1 if arguments.tiny else arguments.repeats, arguments.commands)
    reports = turns.report, messaging.report, costs.report, growth.report
    for name, report in zip(PARTS, (*reports, partial(load.report, chart=arguments.chart)), strict=True):
        if name in (arguments.only or PARTS):
            report(bench)


if __name__ == "__main__":
    main()
