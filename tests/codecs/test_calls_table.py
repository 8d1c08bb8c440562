"""The table of programs is consistent with itself, so that a slip in a new record shows at once."""

from collections import Counter

import pytest

from habitus_codecs.calls.invoke.verbs import read_verbs
from habitus_codecs.calls.programs import RECORDS, program_name
from habitus_codecs.calls.records.program import phrases
from habitus_codecs.calls.records.refusals import Refusal


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_each_program_has_one_record_under_the_name_that_is_looked_up():
    names = [name for record in RECORDS for name in record.names.split()]
    assert repeated(names) == []
    assert [name for name in names if program_name(name) != name] == []


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.names.split()[0])
def test_a_record_refers_only_to_what_it_lists(record):
    verbs = [words for verb in record.verbs for words in phrases(verb.names)]
    assert repeated(verbs) == []
    for usage in (record, *record.verbs):
        search = usage.search
        listed = f"{usage.lists_with} {usage.lists_beside} {search.follows_with} {search.by_default_with}"
        assert {*listed.split(), *search.widened_by} <= {flag.name for flag in usage.flags.values()}
        assert usage.category or not usage.flags
    if record.catalogue:
        name = record.names.split()[0]
        assert [words for words in verbs if read_verbs(name, words)[0].category is None] == []


def test_refusals_are_listed_with_the_gravest_first():
    severities = [refusal.severity for refusal in Refusal]
    assert severities == sorted(severities)
    assert len(Refusal) == len(Refusal.__members__)
