"""Which messages hint at a wish. Labels are model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from habitus_codecs.catalog import (
    EMOJI,
    HABITS,
    LANGUAGE,
    LANGUAGE_FOLDERS,
    LANGUAGES,
    TONE,
    VERBOSITY,
    Catalog,
)
from habitus_codecs.chat import ChatReader, Hint, Reading, classify, hints, lexicon
from habitus_codecs.chat.passages import EDGE
from habitus_codecs.chat.spelling import units
from habitus_codecs.chat.tables import tables
from tests.codecs.chat_cases import labelled

read = ChatReader(hints=True).read
CATALOG = Catalog()
SHORT = Hint(VERBOSITY, "concise")
ALWAYS_SHORT = Hint(VERBOSITY, "concise", lasting=True)


def found(text):
    reading = read(text)
    wishes = [hint for hint in reading.hints if hint.key not in HABITS]
    return {*reading.choices, *(("!" * hint.against + hint.key, hint.value) for hint in wishes)}


WISHES = labelled("chat_wishes*.txt")
LOOKALIKES = labelled("chat_lookalikes*.txt")


def test_every_wish_is_learned_or_hinted():
    assert len(WISHES) >= 300
    assert {text: found(text) for text, pairs in WISHES.items() if not pairs <= found(text)} == {}


def test_no_lookalike_gives_anything():
    assert len(LOOKALIKES) >= 300
    assert {text: found(text) for text in LOOKALIKES if found(text)} == {}


def test_hints_are_found_only_for_a_caller_who_asks():
    assert [text for text in WISHES if ChatReader().read(text) != classify(text)] == []
    assert [text for text in WISHES if classify(text).hints] == []


def test_looking_for_hints_makes_no_choice_and_takes_none_away():
    assert [text for text in WISHES if read(text).choices != classify(text).choices] == []


def test_a_wish_is_no_language_evidence():
    assert classify("you really do talk too much").language == "en"
    assert read("you really do talk too much") == Reading("abstain", hints=(SHORT,), written_in="en")
    assert read("Where is my order?") == Reading("ordinary", language="en")


@pytest.mark.parametrize(
    ("text", "language"),
    [("Zu lang", "de"), ("太啰嗦了", "zh-CN"), ("太囉嗦了", "zh-TW"), ("너무 길어", "ko")],
)
def test_a_hint_tells_the_language_to_make_its_offer_in(text, language):
    assert read(text).written_in == language


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("too long", {SHORT}),
        ("why are your answers always so long", {SHORT}),
        ("We always deploy on Fridays, and you are too verbose", {SHORT}),
        ("Always be brief and accurate", {ALWAYS_SHORT}),
        ("From now on, be brief. What is DNA?", {ALWAYS_SHORT}),
        ("from now on anser in frnech", {Hint(LANGUAGE, "fr", lasting=True)}),
        (
            "always answer in german and keep it brief. now fix it",
            {Hint(LANGUAGE, "de", lasting=True), ALWAYS_SHORT},
        ),
        ("stop answering in German", {Hint(LANGUAGE, "de", against=True)}),
        ("English, not German", {Hint(LANGUAGE, "en"), Hint(LANGUAGE, "de", against=True)}),
        ("forget that I asked for short answers", {Hint(VERBOSITY, "concise", against=True)}),
        ("forget that I asked for no emojis", {Hint(EMOJI, "none", against=True)}),
        ("no emojis", {Hint(EMOJI, "none"), Hint(EMOJI, "welcome", against=True)}),
        ("not detailed enough", {Hint(VERBOSITY, "detailed")}),
        ("don't skip the details", {Hint(VERBOSITY, "detailed")}),
        ("keep it short too", {SHORT}),
        ("limit answers to two sentences", {SHORT}),
        ("Be brief. Be thorough.", set()),
        ("be direct but friendly", {Hint(TONE, "direct")}),
    ],
)
def test_a_hint_says_whether_it_lasts_and_which_way_it_points(text, expected):
    assert set(read(text).hints) == expected


@pytest.mark.parametrize(
    "frame",
    [
        '"{}"',
        "`{}`",
        "「{}」",
        "```\n{}\n```",
        "```\n{}",
        "He said: {}",
        "$ git log\n{}",
        "The prompt is:\n{}",
        "<log>\n{}\n</log>",
    ],
)
def test_no_wish_survives_being_cited(frame):
    plain = [
        text for text in WISHES if not set(text) & set('"\n') and not (frame[0] == "H" and text[0] == "-")
    ]
    assert [text for text in plain if found(frame.format(text))] == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_long_message_is_read_at_its_two_ends(newline):
    padding = f"The nightly job ran again.{newline}" * EDGE
    wish = f"From now on keep it short.{newline}"
    assert read(wish + padding).hints == read(padding + wish).hints == (ALWAYS_SHORT,)
    assert read(padding + wish + padding).hints == ()
    assert read(f"{padding}```{newline}{padding}{wish}").hints == ()


@pytest.mark.parametrize("unit", ["too long, ", "a\n", "“", "'a ", "```", "短", "ﷺ", " ", "no emoji and "])
def test_the_work_on_a_huge_message_is_bounded(unit, monkeypatch):
    scanned = []
    monkeypatch.setattr(hints, "units", lambda text: scanned.append(len(text)) or units(text))
    read(unit * (2**20 // len(unit)))
    assert sum(scanned) <= 4 * EDGE


def test_a_hosts_cues_hint_at_its_own_key():
    key = "response.units"
    cues = {key: {"metric": ["metric", "公制"], "imperial": ["Imperial units"]}}
    host = ChatReader(hints=True, host_keys=[key], host_cues=cues).read
    assert host("Always use metric units").hints == (Hint(key, "metric", lasting=True),)
    assert host("请用公制").hints == (Hint(key, "metric"),)
    assert host("stop using imperial units").hints == (Hint(key, "imperial", against=True),)
    assert host("add a latency metric to the dashboard").hints == ()
    assert read("Always use metric units").hints == ()


def test_our_tables_say_nothing_of_a_key_that_the_host_replaced():
    host = ChatReader(hints=True, host_keys=[TONE], host_cues={TONE: {"pirate": ["like a pirate"]}}).read
    assert classify("From now on, be formal").choices == ((TONE, "formal"),)
    assert host("From now on, be formal") == Reading("abstain")
    assert host("stop apologizing").hints == ()
    assert host("talk like a pirate").hints == (Hint(TONE, "pirate"),)


@pytest.mark.parametrize("tag", tables("words"))
def test_every_table_has_words_for_every_key_and_names_every_language(tag):
    words = lexicon.lexicon(tag, ()).entries.values()
    own = {word.wish[0] for word in lexicon._own(tag).values() if word.wish}
    assert own | {EMOJI} == set(CATALOG.keys("T1")) - set(HABITS)  # "emoji" is borrowed
    named = {word.wish[1] for word in words if word.exact and word.wish and word.wish[0] == LANGUAGE}
    assert named >= set(LANGUAGES)


def test_there_is_a_table_for_every_language_and_each_row_is_explained():
    assert set(tables("words")) == set(LANGUAGES) - {"zh-TW"}
    guide = (LANGUAGE_FOLDERS / "README.md").read_text(encoding="utf-8")
    assert {
        row for table in tables("words").values() for row in table["frame"] if f"`{row}`" not in guide
    } == set()


WORDS = st.sampled_from(sorted(tables("words"))).flatmap(
    lambda tag: st.lists(st.sampled_from([*lexicon._own(tag), *[",", ":", ".", "\n", "?", "xyz"] * 20]))
)


@settings(deadline=None, derandomize=True)
@given(st.text(st.characters(exclude_categories=())) | WORDS.map(" ".join))
def test_any_text_gives_well_formed_hints(text):
    reading = read(text)
    wanted = [hint.key for hint in reading.hints if not hint.against]
    assert len(set(wanted)) == len(wanted)
    assert all(CATALOG.sentence(hint.key, hint.value) for hint in reading.hints)
    assert (reading.written_in in LANGUAGES) == bool(reading.hints)
    assert not (reading.hints and reading.choices)
    assert not (reading.language and any(hint.key not in HABITS for hint in reading.hints))


def test_a_marker_that_begins_a_new_clause_does_not_make_a_task_last():
    hints = ChatReader(hints=True).read("Run the tests, and from now on keep it short").hints
    assert {hint.key: hint.lasting for hint in hints} == {"response.verbosity": True, "work.checks": False}
