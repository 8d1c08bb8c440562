"""Which messages are lasting requests, and what they choose."""

from pathlib import Path

import pytest

from habitus_codecs.catalog import HABITS, LANGUAGE, LANGUAGES, VERBOSITY, Catalog, language_name
from habitus_codecs.chat import Reading, classify
from habitus_codecs.chat.grammar import END, Grammar
from habitus_codecs.chat.han import simplify
from habitus_codecs.chat.request import grammar
from habitus_codecs.chat.tables import CHINESE, tables

Choices = tuple[tuple[str, str], ...]

CONCISE = Reading("durable", ((VERBOSITY, "concise"),))


def lines(prefix: str) -> list[str]:
    files = sorted(Path(__file__).parent.glob(f"{prefix}*.txt"))
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def wordings() -> dict[str, Choices]:
    table: dict[str, Choices] = {}
    choices: Choices = ()
    for line in lines("chat_wordings"):
        if line.startswith("["):
            choices = tuple(tuple(pair.split("=")) for pair in line[1:-1].split())
        else:
            table[line] = choices
    return table


WORDINGS = wordings()
NEAR_MISSES = lines("chat_near_misses")


def test_every_wording_is_found_with_its_choices():
    assert len(WORDINGS) >= 150
    assert {text: classify(text) for text in WORDINGS} == {
        text: Reading("durable", choices) for text, choices in WORDINGS.items()
    }


def test_no_near_miss_is_durable():
    assert len(NEAR_MISSES) >= 150
    assert [text for text in NEAR_MISSES if classify(text).kind == "durable"] == []


@pytest.mark.parametrize("marker", ["from now on", "以后"])
def test_the_wordings_reach_every_value_of_every_spoken_key(marker):
    catalog = Catalog()
    keys = [key for key in catalog.keys("T1") if key != LANGUAGE and key not in HABITS]
    wanted = {(key, value) for key in keys for value in catalog.entries[key].sentences}
    texts = [text for text in WORDINGS if marker in text.lower()]
    assert wanted <= {choice for text in texts for choice in WORDINGS[text]}


@pytest.mark.parametrize(
    "frame",
    [
        "He said {}",
        "{} and book a table",
        "If it rains, {}",
        '"{}"',
        "{}\nWhat is DNA?",
        "他说{}",
        "{}，算了",
    ],
)
def test_no_wording_survives_inside_a_larger_message(frame):
    assert [text for text in WORDINGS if classify(frame.format(text)).kind == "durable"] == []


@pytest.mark.parametrize(
    ("reader", "frame"),
    [
        ("en", "From now on, answer in {}."),
        ("zh-CN", "以后请用{}回答"),
        ("zh-TW", "以後請用{}回覆"),
        ("de", "Antworte ab jetzt auf {}"),
        ("es", "Responde siempre en {}"),
        ("fr", "Réponds toujours en {}"),
        ("pt", "Responda sempre em {}"),
        ("ja", "今後は{}で答えて"),
        ("it", "Rispondi sempre in {}"),
    ],
)
def test_every_language_can_be_asked_for(reader, frame):
    asked = {tag: classify(frame.format(language_name(tag, reader))).choices for tag in LANGUAGES}
    assert asked == {tag: ((LANGUAGE, tag),) for tag in LANGUAGES}


@pytest.mark.parametrize(
    ("text", "language"),
    [("Always answer in Chinese", "zh-CN"), ("以后用中文回答", "zh-CN"), ("以後用中文回答", "zh-TW")],
)
def test_plain_chinese_follows_the_script_of_the_message(text, language):
    assert classify(text).choices == ((LANGUAGE, language),)


@pytest.mark.parametrize(
    "text",
    [
        "FROM NOW ON BE CONCISE",
        "  from   now\ton ,be concise \n",
        "Ｆｒｏｍ　ｎｏｗ　ｏｎ，ｂｅ　ｃｏｎｃｉｓｅ！",
        "From now on, be concise?",
        "From now on — be concise… 🙏",
        "I’d like you to be concise from now on",
        "I`d like you to be concise from now on",
        "Id like you to be concise from now on",
        "以后 简短 一点 。",
        "\ufeff以后\u200b简短一点",
        "Desormais, sois bref",
        "Fass dich kuenftig kuerzer",
    ],
)
def test_spelling_makes_no_difference(text):
    assert classify(text) == CONCISE


@pytest.mark.parametrize(
    "text",
    [
        "请用英文回答",
        "这次简短一点",
        "Please be concise",
        "Could you answer in French this time?",
        "Use bullet points for this answer",
        "Responde en inglés",
        "今回は英語で答えて",
    ],
)
def test_a_request_without_a_marker_is_for_one_turn(text):
    assert classify(text) == Reading("one-turn")


@pytest.mark.parametrize("name", ["requests", "words", "phrases"])
def test_every_character_of_the_chinese_tables_can_be_typed_in_traditional(name):
    big5 = [c for c in map(chr, range(0x4E00, 0xA000)) if c.encode("big5", "ignore")]
    used = {c for c in simplify(str(tables(name)[CHINESE])) if not c.isascii()}
    assert used - set(simplify("".join(big5))) == set()


def test_the_notation_finds_every_reading():
    rule = Grammar({"word": "a {x} | a a {y}", "all": "[b] <word>* c"}).rule("all")
    readings = rule.advance(["a", "a", "c", END], {(0, frozenset())})
    assert readings == {(3, frozenset("x")), (3, frozenset("y"))}


@pytest.mark.parametrize("source", ["(a | b", "a ]", "[a )"])
def test_a_table_with_unbalanced_brackets_is_refused(source):
    with pytest.raises(ValueError, match="phrase table"):
        Grammar({"rule": source}).rule("rule")


@pytest.mark.parametrize("tag", tables("words"))
def test_the_requests_of_every_language_compile(tag):
    for name in ("first", "further", "ending"):
        assert grammar(tag).rule(name).first <= grammar(tag).vocabulary
