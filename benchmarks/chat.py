"""Measures the chat recogniser, under the everyday profile. Give it any of three files of JSON Lines.

    python benchmarks/chat.py [messages.jsonl] [--wishes wishes.jsonl] [--turns turns.jsonl] [--direct]

Each message has `set`, `text` and `lang`, and `asks_lang` if it asks for an answer in some language.
Each wish has `text` and `expect`, from keys to values. A look-alike has an empty `expect`.
Each turn has `user`, `at`, `text` and `habits`, the keys that it asks for.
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
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
import trio

import habitus
import habitus.testing
from habitus_codecs.chat import ChatReader, Reading, classify

MIN_PRECISION = 0.985
MIN_COVERAGE = 0.70
MAX_OFFERS = 0.003
MIN_WISHES_FOUND = 0.85
MAX_WRONG_VALUES = 0.02
MAX_LOOKALIKES_OFFERED = 0.10
MIN_HABITS_OFFERED = 20 / 28
MAX_STRAY_OFFERS = 10
REPEATED = 3  # times that one user asked for a key

READER = ChatReader(hints=True)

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


class Wish(msgspec.Struct, frozen=True):
    text: str
    expect: dict[str, str]


class Said(msgspec.Struct, frozen=True):
    user: str
    at: datetime
    text: str
    habits: list[str]


class Outcome(NamedTuple):
    kind: str  # or "error"
    language: str | None = None
    offered: bool = False


def through_channel(rows: list[Row]) -> list[Outcome]:
    """Send each row to `habitus run` as the one turn of its own user."""
    with tempfile.TemporaryDirectory() as folder:
        turns = Path(folder, "turns.jsonl")
        lines = (
            {"type": "turn", "user": f"u{n}", "id": "m1", "text": row.text} for n, row in enumerate(rows)
        )
        turns.write_text("".join(json.dumps(line) + "\n" for line in lines))
        config = Path(folder, "habitus.toml")
        config.write_text('profile = "everyday"\ndeadline_ms = 60000')  # a busy machine is no fault here
        command = [sys.executable, "-m", "habitus", "run", str(turns), "--config", str(config)]
        command += ["--db", str(Path(folder, "chat.db"))]
        run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    replies = [json.loads(line) for line in run.stdout.splitlines()]
    if len(replies) != len(rows):
        sys.exit(f"habitus run answered {len(replies)} of {len(rows)} lines, with status {run.returncode}")
    return [
        Outcome(r["kind"], r["language"], bool(r["offer"])) if r["ok"] else Outcome("error") for r in replies
    ]


def directly(rows: list[Row]) -> list[Outcome]:
    """A lasting hint stands for an offer."""
    readings = (READER.read(row.text) for row in rows)
    return [Outcome(r.kind, r.language, any(hint.lasting for hint in r.hints)) for r in readings]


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
    others = [(row, outcome) for row, outcome in pairs if not row.asks_lang]
    offered = sum(outcome.offered for _, outcome in others)
    hinted = sum(bool(READER.read(row.text).hints) for row, _ in others)

    print(f"messages                    {len(rows)}")
    print(f"errors                      {kinds['error']}")
    print(f"durable preferences         {kinds['durable']}")
    print(f"offers, without asks_lang   {share(offered, len(others))}")
    print(f"any hint, without asks_lang {share(hinted, len(others))}")
    print(f"observed on asks_lang rows  {leaked} of {asking}")
    print(f"observations right          {right} of {len(observed)} ({precision:.2%})")
    print(f"short prompts observed      {covered} of {prompts} ({coverage:.1%})")
    print(f"wrong observations          {', '.join(f'{k} ({n})' for k, n in wrong.most_common()) or 'none'}")
    faults = kinds["error"] + kinds["durable"] + leaked
    quiet = offered <= MAX_OFFERS * len(others)
    return not faults and quiet and precision >= MIN_PRECISION and coverage >= MIN_COVERAGE


def score_wishes(rows: list[Wish]) -> bool:
    """Any hint counts as an offer, which it becomes when said three times."""
    wishes = sum(bool(row.expect) for row in rows)
    counts = Counter()
    for row in rows:
        reading = READER.read(row.text)
        asked = dict(reading.choices) | {hint.key: hint.value for hint in reading.hints if not hint.against}
        right = asked.items() <= row.expect.items()
        counts["wrong preference"] += not dict(reading.choices).items() <= row.expect.items()
        if asked:
            counts["found" if right else "wrong value" if row.expect else "look-alike"] += 1

    print(f"wishes learned or offered   {share(counts['found'], wishes)}")
    print(f"wishes with a wrong value   {share(counts['wrong value'], wishes)}")
    print(f"look-alikes offered         {share(counts['look-alike'], len(rows) - wishes)}")
    print(f"wrong preferences           {counts['wrong preference']}")
    return (
        not counts["wrong preference"]
        and counts["found"] >= MIN_WISHES_FOUND * wishes
        and counts["wrong value"] <= MAX_WRONG_VALUES * wishes
        and counts["look-alike"] <= MAX_LOOKALIKES_OFFERED * (len(rows) - wishes)
    )


async def offers_to(user: str, turns: list[Said]) -> list[str]:
    """Replay one user's messages at their times, answer no to every offer, and return each key offered."""
    clock = habitus.testing.Clock(int(turns[0].at.timestamp() * 1000))
    config = habitus.Config.everyday(deadline_ms=60_000)  # a busy machine is no fault here
    offered = []
    async with habitus.testing.temporary(config=config, clock=clock) as app:
        owner = app.user(user, workspace="/project")
        for number, said in enumerate(turns):
            clock.now = max(clock.now, int(said.at.timestamp() * 1000))
            turn = await owner.record_turn(said.text, id=f"m{number}")
            if turn.offer:
                offered += turn.offer.choices
                await owner.answer(turn.offer, accept=False)
    return offered


def score_habits(rows: list[Said]) -> bool:
    """An offer is stray if its user has no label for its key. Nobody labelled `git.commits`."""
    asked = Counter((row.user, key) for row in rows for key in row.habits)
    repeated = {habit for habit, count in asked.items() if count >= REPEATED}
    offers = [
        (user, key)
        for user in sorted({row.user for row in rows})
        for key in trio.run(offers_to, user, sorted((r for r in rows if r.user == user), key=lambda r: r.at))
    ]
    found = repeated.intersection(offers)
    stray = [(user, key) for user, key in offers if not asked[user, key] and key != "git.commits"]

    print(f"offers                      {len(offers)} in {len(rows)} messages")
    print(f"repeated habits offered     {share(len(found), len(repeated))}")
    print(f"  not offered               {', '.join(map(' '.join, sorted(repeated - found))) or 'none'}")
    print(f"stray offers                {len(stray)} {', '.join(map(' '.join, stray))}")
    return len(found) >= MIN_HABITS_OFFERED * len(repeated) and len(stray) <= MAX_STRAY_OFFERS


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.2%})"


def microseconds(read: Callable[[str], Reading], text: str) -> float:
    """The best of five calls, which leaves out other work on the machine."""
    timings = []
    for _ in range(5):
        start = time.perf_counter()
        read(text)
        timings.append(time.perf_counter() - start)
    return min(timings) * 1e6


def report_speed(rows: list[Row]) -> None:
    READER.warm()
    english = [row.text for row in rows if row.lang == "en" and classify(row.text).language == "en"]
    if english:
        length = statistics.median(map(len, english))
        plain, hinting = (
            statistics.median(microseconds(read, text) for text in english)
            for read in (classify, READER.read)
        )
        print(f"ordinary English message    {plain:.0f} µs, {length:.0f} characters (medians)")
        print(f"the same with hints         {hinting / plain:.1f} times as long")
        prose = " ".join(english)
        small, large = (
            microseconds(READER.read, (prose * (1 + n // len(prose)))[:n]) for n in (2**13, 2**20)
        )
        print(f"1 MiB with hints            {large / small:.1f} times as long as 8 KiB ({small:.0f} µs)")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the chat classifier on labelled messages.")
    parser.add_argument("messages", type=Path, nargs="?", help="messages with known languages")
    parser.add_argument("--wishes", type=Path, help="wishes and look-alikes")
    parser.add_argument("--turns", type=Path, help="what people said to coding agents, in order")
    parser.add_argument("--direct", action="store_true", help="read the messages without the runtime")
    arguments = parser.parse_args()
    if not (arguments.messages or arguments.wishes or arguments.turns):
        parser.error("give at least one file")
    met = True
    if arguments.messages:
        rows = msgspec.json.Decoder(Row).decode_lines(arguments.messages.read_bytes())
        met &= score(rows, directly(rows) if arguments.direct else through_channel(rows))
        report_speed(rows)
    if arguments.wishes:
        met &= score_wishes(msgspec.json.Decoder(Wish).decode_lines(arguments.wishes.read_bytes()))
    if arguments.turns:
        met &= score_habits(msgspec.json.Decoder(Said).decode_lines(arguments.turns.read_bytes()))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
