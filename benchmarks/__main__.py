"""Prints the tables of docs/performance.md, and draws its chart. Run it on an idle machine."""

import argparse
from functools import partial
from pathlib import Path

from . import costs, growth, load, messaging, turns
from .harness import BARS, Bench, tracked

PARTS = ("turns", "messaging", "costs", "growth", "load")
HEADLINES = PARTS[:1]


def main(*given: str) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part; may be repeated")
    parser.add_argument("--quick", action="store_true", help="only the headline ratios, in two minutes")
    parser.add_argument("--tiny", action="store_true", help="only show that each part still runs")
    parser.add_argument("--repeats", type=int, default=3, help="interleaved runs behind each median")
    parser.add_argument("--commands", type=Path, help="JSON Lines with a `command`, for the signature row")
    parser.add_argument("--chart", type=Path, default=Path("docs/latency.png"))
    arguments = parser.parse_args(given or None)
    repeats = 1 if arguments.tiny else arguments.repeats
    bench = Bench(arguments.tiny, repeats, arguments.commands, arguments.quick)
    reports = turns.report, messaging.report, costs.report, growth.report
    parts = dict(zip(PARTS, (*reports, partial(load.report, chart=arguments.chart)), strict=True))
    with BARS:
        for name in tracked(arguments.only or (HEADLINES if bench.quick else PARTS), "parts"):
            parts[name](bench)


if __name__ == "__main__":
    main()
