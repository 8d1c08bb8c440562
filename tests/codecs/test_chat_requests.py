"""Which messages are lasting requests, and what they choose."""

from pathlib import Path

import pytest

from habitus_codecs.catalog import LANGUAGE, LANGUAGES, VERBOSITY, Catalog
from habitus_codecs.chat import Reading, classify
from habitus_codecs.chat.grammar import END, Grammar
from habitus_codecs.chat.han import simplify
from habitus_codecs.chat.phrases import chinese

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
    keys = [key for key in catalog.keys("T1") if key != LANGUAGE]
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


SIMPLIFIED = """简体中文 繁体中文 英文 西班牙语 法语 德语 葡萄牙语 意大利语 荷兰语 瑞典语 捷克语 波兰语
    俄语 乌克兰语 土耳其语 阿拉伯语 希伯来语 印地语 日语 韩语 印尼语 越南语 泰语"""
TRADITIONAL = """簡體中文 繁體中文 英語 西班牙文 法文 德文 葡萄牙文 義大利文 荷蘭文 瑞典文 捷克文 波蘭文
    俄文 烏克蘭文 土耳其文 阿拉伯文 希伯來文 印地語 日文 韓文 印尼文 越南文 泰文"""


@pytest.mark.parametrize(
    ("frame", "names"),
    [
        ("From now on, answer in {}.", list(LANGUAGES.values())),
        ("以后请用{}回答", SIMPLIFIED.split()),
        ("以後請用{}回覆", TRADITIONAL.split()),
    ],
)
def test_every_language_can_be_asked_for(frame, names):
    assert [classify(frame.format(name)).choices for name in names] == [((LANGUAGE, t),) for t in LANGUAGES]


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


def test_every_character_of_the_chinese_table_can_be_typed_in_traditional():
    big5 = [c for c in map(chr, range(0x4E00, 0xA000)) if c.encode("big5", "ignore")]
    used = {c for c in "".join(chinese.RULES.values()) if not c.isascii()}
    assert used - set(simplify("".join(big5))) == set()


def test_the_notation_finds_every_reading():
    rule = Grammar({"word": "a {x} | a a {y}", "all": "[b] <word>* c"}).rule("all")
    readings = rule.advance(["a", "a", "c", END], {(0, frozenset())})
    assert readings == {(3, frozenset("x")), (3, frozenset("y"))}


@pytest.mark.parametrize("source", ["(a | b", "a ]", "[a )"])
def test_a_table_with_unbalanced_brackets_is_refused(source):
    with pytest.raises(ValueError, match="phrase table"):
        Grammar({"rule": source})
