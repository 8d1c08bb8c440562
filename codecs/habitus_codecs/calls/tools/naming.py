"""What a name says that a tool does: something dangerous, something harmless, or nothing that we know.

A name is cut into words, whatever its spelling, and read as a short English order. Words before its verb
usually name the service (`gmail_send_email`), and words after it are the verb's object. The same rules
read the value of an action argument.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, takewhile

from . import vocabulary as v
from .vocabulary import Danger

_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[^A-Za-z]+")
_PLUGIN = re.compile(
    r"\b(?:install|load|add|enable) (?:plugin|extension|skill)|\bplugin (?:install|load|add)\b"
)
_DANGEROUS = v.AS_OBJECT | v.AS_VERB | v.ALWAYS
_HARMLESS_VERBS = v.LOOKS | v.TIDIES | v.PLAYS | v.CHANGES
_NOUNS = v.FACTS | v.THINGS | v.QUALIFIERS
_KNOWN = _DANGEROUS.keys() | _HARMLESS_VERBS | _NOUNS | v.MAIL


def _forms(word: str) -> Iterator[str]:
    """At least the word's regular forms. The misspelled ones among them do no harm."""
    yield from (word + "s", word + "es", word.removesuffix("y") + "ies")
    for stem in (word.removesuffix("e"), word + word[-1]):
        yield from (stem + ending for ending in ("ed", "ing", "ion", "ation", "al"))


_PLAIN_FORMS = {form: word for word in sorted(_KNOWN) for form in _forms(word) if form not in _KNOWN}


def words_of(name: str) -> list[str]:
    """The words of a name in snake case, camel case, or with dots, dashes or spaces."""
    return [word.lower() for word in _BREAK.split(unicodedata.normalize("NFKC", name)) if word]


def dangers_of(name: str) -> set[Danger]:
    """Every dangerous thing that the name says."""
    server, own = _split_server(name)
    found = {danger for clause in _clauses(own) for danger in _dangers(clause)}
    # A server's name is no order, but one called `shell` or `secrets` says what all its tools reach.
    found.update(v.ALWAYS[word] for word in map(_plain, _phrased(words_of(server))) if word in v.ALWAYS)
    if not name.isascii():
        found.update(danger for word, danger in v.HAN.items() if word in name)
    if _PLUGIN.search(" ".join(words_of(name))):
        found.add("plugin")
    return found


def is_harmless(name: str) -> bool:
    """Whether every clause of the name is on the list of what is harmless. `dangers_of` overrules this."""
    clauses = _clauses(_split_server(name)[1])
    return bool(clauses) and all(map(_is_harmless, clauses))


def is_harmless_action(action: str, tool: str) -> bool:
    """An action may be a bare verb such as `create` or `on`, and then the tool's name gives its object."""
    words = words_of(action)
    is_bare = bool(words) and all(word in _HARMLESS_VERBS or word in v.PARTICLES for word in words)
    return is_harmless(action) or (is_bare and is_harmless(f"change_{_split_server(tool)[1]}"))


def only_looks(name: str) -> bool:
    """Whether the name says that nothing is changed."""
    clauses = _clauses(_split_server(name)[1])
    return bool(clauses) and all(map(_only_looks, clauses))


def names_lock(device: str) -> bool:
    """Whether a device's name is that of a lock, a door or the like. A `garage light` is a light."""
    words = list(map(_plain, _phrased(words_of(device))))
    is_another_thing = bool(words) and (
        words[0] == "light" or words[-1] in ("light", "lamp", "heater", "fan")
    )
    return not is_another_thing and any(_DANGEROUS.get(word) == "unlocks" for word in words)


def _plain(word: str) -> str:
    return _PLAIN_FORMS.get(word, word)


def _split_server(name: str) -> tuple[str, str]:
    """`mcp__server__tool` is how agents name an MCP server's tool. The tool's own name may hold `__` too."""
    if name.lower().startswith("mcp__") and name.count("__") > 1:
        _, server, own = name.split("__", 2)
        return server, own
    return "", name


def _clauses(name: str) -> list[list[str]]:
    words = _phrased([part for word in words_of(name) for part in _unglued(word)])
    clauses = [list(clause) for joins, clause in groupby(words, v.JOINS.__contains__) if not joins]
    # After a join the verb may have another object, as in `reset_timer_and_history`.
    return [_restarted(clauses[0])] if len(clauses) == 1 else clauses


def _unglued(word: str) -> tuple[str, ...]:
    """Two known words that were written as one, as in `sendmail`, come apart."""
    if _plain(word) not in _KNOWN:
        for at in range(3, min(len(word) - 2, 16)):
            if word[:at] in _KNOWN and _plain(word[at:]) in _KNOWN:
                return word[:at], word[at:]
    return (word,)


def _phrased(words: Sequence[str]) -> list[str]:
    """The words, with each idiom replaced and each dangerous phrase joined into one word."""
    phrased = []
    at = 0
    while at < len(words):
        phrases = (("_".join(words[at : at + size]), size) for size in (3, 2))
        known = (each for each in phrases if each[0] in v.IDIOMS or _plain(each[0]) in _DANGEROUS)
        phrase, size = next(known, (words[at], 1))
        phrased.append(v.IDIOMS.get(phrase, phrase))
        at += size
    return phrased


def _restarted(clause: list[str]) -> list[str]:
    """`reset_timer` is read as `restart_timer`."""
    at = next((at for at, word in enumerate(clause) if word in v.RESTARTS), None)
    if at is None:
        return clause
    objects = [word for word in clause[at + 1 :] if word not in v.QUALIFIERS] or clause[:at][-1:]
    if objects and all(_plain(word) in v.PASSING for word in objects):
        return [*clause[:at], "restart", *clause[at + 1 :]]
    return clause


def _verb(clause: Sequence[str]) -> str | None:
    """The clause's harmless verb. In `shopping_list_add` that is `add`, and `list` is a noun."""
    verbs = [word for word in clause if word in _HARMLESS_VERBS]
    if len(verbs) > 1 and verbs[0] == "list" and verbs[1] in v.CHANGES - _NOUNS and clause[0] != "list":
        return verbs[1]
    return verbs[0] if verbs else None


def _dangers(clause: Sequence[str]) -> Iterator[Danger]:
    verb = _verb(clause)
    # `create_email_draft` makes a draft, and no email.
    is_gentle = verb in v.LOOKS or verb in v.TIDIES or clause[-1] == "draft"
    objects_from = clause.index(verb) + 1 if verb and is_gentle else len(clause)
    for at, word in enumerate(clause):
        if _plain(word) in _DANGEROUS and not _is_only_mentioned(word, at >= objects_from, clause[at + 1 :]):
            yield _DANGEROUS[_plain(word)]


def _is_only_mentioned(word: str, is_object: bool, rest: Sequence[str]) -> bool:
    """Whether a dangerous word only says what a harmless verb is used on."""
    plain = _plain(word)
    if plain in v.ALWAYS:
        # `list_deleted_files` deletes nothing, but `list_delete` may, and `list_secrets` shows them.
        return is_object and word != plain and v.ALWAYS[plain] not in ("security", "runs-code")
    if plain in v.AS_VERB and word != f"{plain}s":
        return is_object
    # A noun may also come first, as in `mail_search` and `order_status`.
    is_topic = bool(rest) and (rest[0] in v.LOOKS | v.TIDIES or list(rest) in (["status"], ["stats"]))
    return is_object or is_topic


def _only_looks(clause: Sequence[str]) -> bool:
    if clause[-1] == "list" and _verb(clause[:-1]) is None:
        # `events_list` looks, but in `watch_list` an unknown verb may act on a list.
        is_after_plural = len(clause) > 1 and clause[-2].endswith("s")
        return is_after_plural or all(_plain(word) in _NOUNS | v.MAIL for word in clause)
    if _verb(clause) in v.LOOKS:
        return True
    is_fact = _plain(clause[-1]) in v.FACTS and all(_plain(word) in _NOUNS for word in clause)
    return (is_fact or clause[-1] in v.ASPECTS) and _verb(clause[:-1]) is None


def _is_harmless(clause: Sequence[str]) -> bool:
    if _only_looks(clause):
        return True
    if (verb := _verb(clause)) is None:
        return all(_plain(word) in _NOUNS for word in clause)
    at = clause.index(verb)
    after = [word for word in clause[at + 1 :] if word not in v.PARTICLES]
    if verb in v.PLAYS and all(word in v.PLAYS | v.PREPOSITIONS for word in after):
        return True
    # The object follows its verb, unless the name ends with the verb, as `calendar.events.insert` does.
    thing = _head(after or clause[:at])
    return thing in v.THINGS or (verb in v.TIDIES and not v.MAIL.isdisjoint(map(_plain, clause)))


def _head(words: Sequence[str]) -> str:
    """The noun that says what an object is, which English puts last: a `calendar_event` is an event."""
    # In `add_to_queue` the object is left out, so its place stands for it.
    rest = dropwhile(v.PREPOSITIONS.__contains__, words)
    phrase = takewhile(lambda word: word not in v.PREPOSITIONS, rest)
    nouns = [word for word in phrase if word not in v.SIDES] or [""]
    return _plain(nouns[-1]) if nouns[-1].endswith("s") else nouns[-1]
