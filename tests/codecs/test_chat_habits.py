"""Which messages hint at a working habit, or ask for fewer prompts. Labels are model-labelled."""

import pytest

import habitus
import habitus.testing
from habitus_codecs.catalog import HABITS, KEYS
from habitus_codecs.chat import ChatReader, Hint, Reading
from habitus_codecs.chat.tables import CHINESE, CHOICES, by_value, tables
from tests.codecs.chat_cases import labelled

read = ChatReader(hints=True).read
CASES = labelled("chat_habits*.txt")
EVERYDAY = labelled("chat_everyday.txt")
TESTED = Hint("work.tests", "with-change")


def habits_in(text):
    return {(hint.key, hint.value) for hint in read(text).hints if hint.key in HABITS and not hint.against}


def test_each_message_hints_at_its_habits_and_no_others():
    assert {text: habits_in(text) for text, pairs in CASES.items() if habits_in(text) != pairs} == {}


def test_every_value_of_every_habit_has_a_case():
    values = {(key, value) for key in HABITS for value in KEYS[key].sentences}
    assert set().union(*CASES.values()) == values


@pytest.mark.parametrize("tag", ["en", CHINESE])
def test_english_and_chinese_have_phrases_for_every_value(tag):
    table = tables("phrases")[tag]
    rows = {name for section in ("asked", "said") for name, _ in by_value(table[section])}
    named = {CHOICES[name] for name in CHOICES if name in rows or f"{{{name}}}" in str(table["rules"])}
    assert named >= {(key, value) for key in HABITS for value in KEYS[key].sentences}


@pytest.mark.anyio
async def test_said_three_times_an_everyday_wish_is_learned_or_offered():
    results = {}
    async with habitus.testing.temporary(config=habitus.Config.everyday(deadline_ms=60_000)) as app:
        for number, text in enumerate(EVERYDAY):
            owner = app.user(f"user-{number}", workspace="/shop")
            offered = {}
            for id in "abc":
                turn = await owner.record_turn(text, id=id)
                offered |= turn.offer.choices if turn.offer else {}
            results[text] = set(((await owner.overlay()).active | offered).items())
    assert results == EVERYDAY


def test_a_habit_is_never_a_choice_and_leaves_the_language_observed():
    assert [text for text in CASES if read(text).choices] == []
    assert read("can you add a test for this?") == Reading("ordinary", (), "en", (TESTED,), "en")


@pytest.mark.parametrize("frame", ["```\n{}\n```", "> {}", "$ git log\n{}", "<log>\n{}\n</log>"])
def test_no_habit_survives_being_pasted(frame):
    assert [text for text in CASES if "\n" not in text and habits_in(frame.format(text))] == []


@pytest.mark.parametrize(
    ("text", "lasting"),
    [
        ("always add a test", True),
        ("From now on, fix the bug and add a test", True),
        ("add tests for every change", True),
        ("以后都要补测试", True),
        ("the cart is always empty, add a test", False),
        ("It always crashes. Add a test.", False),
    ],
)
def test_only_its_own_marker_makes_a_habit_last(text, lasting):
    assert read(text).hints == (Hint(TESTED.key, TESTED.value, lasting),)


def test_a_package_manager_can_be_refused():
    assert read("stop using npm").hints == (Hint("tools.js_packages", "npm", against=True),)


@pytest.mark.parametrize(
    ("text", "language"), [("补个单测", "zh-CN"), ("補個單測", "zh-TW"), ("ajoute un test", "fr")]
)
def test_a_habit_tells_the_language_to_make_its_offer_in(text, language):
    assert read(text).written_in == language


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("shouldn't this be in metric?", "metric"),
        ("fix the totals, and can you use metric for the weights?", "metric"),
        ("ship it and bump the version", "bump"),
        ("did you bump the version?", "bump"),
        ("改好之后请用公制", "metric"),
        ("don't bump the version", None),
        ("add a latency metric to the dashboard", None),
        ("why is this metric so high?", None),
        ("what now?!", None),
    ],
)
def test_a_hosts_cues_count_in_questions_and_beside_a_task(text, value):
    cues = {"team.rules": {"metric": ["metric", "公制"], "bump": ["bump the version", "?!"]}}
    hints = ChatReader(hints=True, host_keys=cues, host_cues=cues).read(text).hints
    assert [hint.value for hint in hints if not hint.against] == ([value] if value else [])


def test_our_phrases_say_nothing_of_a_habit_that_the_host_replaced():
    assert ChatReader(hints=True, host_keys=["work.tests"]).read("add a test").hints == ()


@pytest.mark.parametrize(
    "text",
    [
        "Stop asking me",
        "yes, and stop asking me about this!",
        "don't ask again",
        "please dont ask me for permission every time",
        "why do you keep asking me this?",
        "I'm tired of approving these",
        "you don't need to ask before running the tests",
        "别再问我了",
        "不要每次都讓我確認",
        "为什么每次都要问我",
        "arrête de me demander ça",
        "хватит спрашивать",
    ],
)
def test_a_wish_for_fewer_prompts_is_noticed_with_or_without_hints(text):
    assert read(text).tired_of_asks
    assert ChatReader().read(text).tired_of_asks


@pytest.mark.parametrize(
    "text",
    [
        "don't stop asking me",
        "always ask me about this",
        "don't ask me why it broke",
        "the form should stop asking for a phone number",
        'add a "don\'t ask again" checkbox',
        "she said stop asking me",
        "stop asking me about my day",
        "别问我为什么",
    ],
)
def test_other_talk_of_asking_is_no_such_wish(text):
    assert not read(text).tired_of_asks
