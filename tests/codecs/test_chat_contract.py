"""What callers rely on, whatever the text: no exception, no log, no network, and a cheap import."""

import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from babel import Locale
from hypothesis import given, settings
from hypothesis import strategies as st

from habitus_codecs.catalog import LANGUAGES, Catalog, cldr_language_names
from habitus_codecs.chat import Reading, classify
from habitus_codecs.chat.request import grammar
from habitus_codecs.chat.tables import CHOICES, tables

WORDS = st.sampled_from(list(tables("words"))).flatmap(
    lambda tag: st.lists(st.sampled_from(sorted(grammar(tag).vocabulary)))
)


@settings(deadline=None)
@given(st.text(st.characters(exclude_categories=())) | WORDS.map(" ".join))
def test_any_text_gives_a_well_formed_reading(text):
    reading = classify(text)
    assert bool(reading.choices) == (reading.kind == "durable")
    assert len(dict(reading.choices)) == len(reading.choices)
    assert reading.language is None or (reading.kind == "ordinary" and reading.language in LANGUAGES)


def test_the_tables_can_choose_exactly_the_spoken_values():
    catalog = Catalog()
    spoken = {(key, value) for key in catalog.keys("T1") for value in catalog.entries[key].sentences}
    assert set(CHOICES.values()) == spoken


@pytest.mark.parametrize(
    "text",
    ["From now on, be concise\ud800", "From now on, be concise\0", "please " * 150_000, "ﷺ" * 400],
    ids=["surrogate", "nul", "a mebibyte", "expands when normalized"],
)
def test_broken_and_huge_text_is_refused(text):
    assert classify(text) == Reading("abstain")


def test_nothing_is_logged_or_printed(caplog, capfd):
    with caplog.at_level(logging.DEBUG):
        assert classify("What is the weather like where you are today? " * 8).language == "en"
    assert caplog.records == []
    assert capfd.readouterr() == ("", "")


def test_threads_agree():
    texts = ["From now on, be concise", "Where is my order?", "Wie spät ist es?", "今天天气怎么样"] * 50
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(classify, texts)) == list(map(classify, texts))


def test_the_detector_loads_late_and_without_the_network():
    program = """
import sys
reached = []
watched = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
sys.addaudithook(lambda event, _: reached.append(event) if event in watched else None)
from habitus_codecs.chat import classify, warm
print("fasttext" in sys.modules, classify("Where is my order?").language)
warm()
print(reached, "requests" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (run.stdout, run.stderr) == ("False en\n[] False\n", "")


@pytest.mark.parametrize("locale", [*(tag for tag in LANGUAGES if "-" not in tag), "zh", "zh_Hant"])
def test_the_names_of_languages_are_those_that_babel_gives(locale):
    assert cldr_language_names(locale) == dict(Locale.parse(locale).languages)
