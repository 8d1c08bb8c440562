"""Measures the chat classifier on real messages with known languages.

    python benchmarks/chat.py messages.jsonl [--direct]

Each row has `set`, `text` and `lang`, and `asks_lang` if it asks for an answer in some language.
The exit status is 1 when a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec

from habitus_codecs.chat import classify, warm

MIN_PRECISION = 0.985
MIN_COVERAGE = 0.70

# The observations that are right for a publisher's label, where they differ from it.
ACCEPTED = {
    "zh": ("zh-CN", "zh-TW"),
    "zh-Hant": ("zh-TW",),
    "zh-HK": ("zh-TW",),
    "pt-BR": ("pt",),
    "de-CH": ("de",),
}


class Row(msgspec.Struct, frozen=True):
    set: str
    text: str
    lang: str
    asks_lang: str | None = None


class Outcome(NamedTuple):
    kind: str  # or "error"
    language: str | None


def through_channel(rows: list[Row]) -> list[Outcome]:
    """Send each row to `habitus run` as the one turn of its own user."""
    with tempfile.TemporaryDirectory() as folder:
        turns = Path(folder, "turns.jsonl")
        lines = (
            {"type": "turn", "user": f"u{n}", "id": "m1", "text": row.text} for n, row in enumerate(rows)
        )
        turns.write_text("".join(json.dumps(line) + "\n" for line in lines))
        command = [sys.executable, "-m", "habitus", "run", str(turns), "--db", str(Path(folder, "chat.db"))]
        run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    replies = [json.loads(line) for line in run.stdout.splitlines()]
    if len(replies) != len(rows):
        sys.exit(f"habitus run answered {len(replies)} of {len(rows)} lines, with status {run.returncode}")
    return [Outcome(r["kind"], r["language"]) if r["ok"] else Outcome("error", None) for r in replies]


def directly(rows: list[Row]) -> list[Outcome]:
    return [Outcome(reading.kind, reading.language) for reading in (classify(row.text) for row in rows)]


def is_right(row: Row, language: str) -> bool:
    return language in ACCEPTED.get(row.lang, (row.lang,))


def is_short_prompt(row: Row) -> bool:
    return row.set == "prompts" and len(row.text) <= 200 and "\n" not in row.text


def score(rows: list[Row], outcomes: list[Outcome]) -> bool:
    """Print the figures, and return whether every target is met."""
    pairs = list(zip(rows, outcomes, strict=True))
    kinds = Counter(outcome.kind for outcome in outcomes)
    observed = [(row, outcome.language) for row, outcome in pairs if outcome.language]
    wrong = Counter(f"{row.lang} as {language}" for row, language in observed if not is_right(row, language))
    right = len(observed) - wrong.total()
    asking = sum(bool(row.asks_lang) for row in rows)
    leaked = sum(bool(row.asks_lang) for row, _ in observed)
    prompts = sum(map(is_short_prompt, rows))
    covered = sum(is_short_prompt(row) for row, _ in observed)
    precision, coverage = right / max(len(observed), 1), covered / max(prompts, 1)

    print(f"messages                    {len(rows)}")
    print(f"errors                      {kinds['error']}")
    print(f"durable preferences         {kinds['durable']}")
    print(f"observed on asks_lang rows  {leaked} of {asking}")
    print(f"observations right          {right} of {len(observed)} ({precision:.2%})")
    print(f"short prompts observed      {covered} of {prompts} ({coverage:.1%})")
    print(f"wrong observations          {', '.join(f'{k} ({n})' for k, n in wrong.most_common()) or 'none'}")
    faults = kinds["error"] + kinds["durable"] + leaked
    return not faults and precision >= MIN_PRECISION and coverage >= MIN_COVERAGE


def microseconds(text: str) -> float:
    """The best of five calls, which leaves out other work on the machine."""
    timings = []
    for _ in range(5):
        start = time.perf_counter()
        classify(text)
        timings.append(time.perf_counter() - start)
    return min(timings) * 1e6


def report_speed(rows: list[Row]) -> None:
    warm()
    english = [row.text for row in rows if row.lang == "en" and classify(row.text).language == "en"]
    if english:
        length, took = statistics.median(map(len, english)), statistics.median(map(microseconds, english))
        print(f"ordinary English message    {took:.0f} µs, {length:.0f} characters (medians)")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the chat classifier on labelled messages.")
    parser.add_argument("path", type=Path, help="the messages, as JSON Lines")
    parser.add_argument("--direct", action="store_true", help="call the classifier without the runtime")
    arguments = parser.parse_args()
    rows = msgspec.json.Decoder(Row).decode_lines(arguments.path.read_bytes())
    met = score(rows, directly(rows) if arguments.direct else through_channel(rows))
    report_speed(rows)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
