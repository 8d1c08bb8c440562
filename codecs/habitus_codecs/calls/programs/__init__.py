"""The one table of programs. `records/program.py` says what a record can hold.

A program that has no record is a task, and its words are pinned whole. So a record only ever adds
knowledge: what may vary, what is reading or a check, and what is dangerous.
"""

import re

from ..records.program import Program, Trait, Usage, phrases
from . import assistants, containers, files, git, github, languages, node, python, runners, system

_FAMILIES = (files, system, git, github, containers, python, node, languages, runners, assistants)
RECORDS: list[Program] = [program for family in _FAMILIES for program in family.PROGRAMS]

_UNKNOWN = Program(names="")
_PROGRAMS = {name: program for program in RECORDS for name in program.names.split()}
_VERBS = {
    (name, *words): verb
    for name, program in _PROGRAMS.items()
    for verb in program.verbs
    for words in phrases(verb.names)
}
_MAX_VERB_WORDS = max(map(len, _VERBS)) - 1
_VERSIONED = re.compile(r"(python|pip|node|perl|ruby|php|lua)(?:[0-9.]+t?|js)?|(mkfs)\.\w+")


def program_name(word: str) -> str:
    """Return the name that the table uses for a program: `/usr/bin/python3.12` is `python`."""
    name = word.rpartition("/")[2].lower().removesuffix(".exe")
    found = _VERSIONED.fullmatch(name)
    return (found[1] or found[2]) if found else name


def look_up(name: str) -> Program:
    """Return the program's record, or an empty one."""
    return _PROGRAMS.get(name, _UNKNOWN)


def has_trait(name: str, trait: Trait) -> bool:
    return trait in look_up(name).traits


def is_hazardous(name: str) -> bool:
    """Whether the table knows of some way in which this program does harm."""
    program = look_up(name)
    return bool(program.hazards or program.catalogue or program.inline)


def usage_of(name: str, words: list[str]) -> tuple[Usage, list[str]]:
    """Return the usage that applies to a program's words, and those of the words that are its verb."""
    for length in range(min(len(words), _MAX_VERB_WORDS), 0, -1):
        if verb := _VERBS.get((name, *words[:length])):
            return verb, words[:length]
    return look_up(name), []
