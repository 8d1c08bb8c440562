"""What a name says that a tool does: something dangerous, something harmless, or nothing that we know.

A name is cut into words, whatever its spelling, and read as a short English order. Words before its verb
usually name the service (`gmail_send_email`), and words after it are the verb's object. The same rules
read the value of an action argument.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, takewhile

from . import vocabulary
from .vocabulary import Danger

# Words end at a change of letter case, as in `getURLPath`, and at anything that is no letter.
_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[^A-Za-z]+")
_PLUGIN = re.compile(
    r"\b(?:install|load|add|enable) (?:plugin|extension|skill)|\bplugin (?:install|load|add)\b"
)
_DANGEROUS = vocabulary.AS_OBJECT | vocabulary.AS_VERB | vocabulary.ALWAYS
_HARMLESS_VERBS = vocabulary.LOOKS | vocabulary.TIDIES | vocabulary.PLAYS | vocabulary.CHANGES
_NOUNS = vocabulary.FACTS | vocabulary.THINGS | vocabulary.QUALIFIERS
_KNOWN = _DANGEROUS.keys() | _HARMLESS_VERBS | _NOUNS | vocabulary.MAIL


def _forms(word: str) -> Iterator[str]:
    """Yield the word with each regular ending. Some results are no real words, which does no harm."""
    yield from (word + "s", word + "es", word.removesuffix("y") + "ies")
    for stem in (word.removesuffix("e"), word + word[-1]):
        yield from (stem + ending for ending in ("ed", "ing", "ion", "ation", "al"))


# This leads from "deleted" and "deletion" back to "delete".
_PLAIN_FORMS = {form: word for word in sorted(_KNOWN) for form in _forms(word) if form not in _KNOWN}


def words_of(name: str) -> list[str]:
    """Split a name into lower-case words. It may be in camel case, or use any sign between its words."""
    return [word.lower() for word in _BREAK.split(unicodedata.normalize("NFKC", name)) if word]


def snake_case(name: str) -> str:
    return "_".join(words_of(name))


def dangers_of(name: str) -> set[Danger]:
    """Return every danger that the words of a name show."""
    server, own = _split_server(name)
    found = {danger for clause in _clauses(own) for danger in _dangers(clause)}
    # A server's name is no order, but one called `shell` or `secrets` says what all its tools reach.
    found.update(vocabulary.ALWAYS[word] for word in _plain_words(server) if word in vocabulary.ALWAYS)
    if not name.isascii():
        found.update(danger for word, danger in vocabulary.HAN.items() if word in name)
    if _PLUGIN.search(" ".join(words_of(name))):
        found.add("plugin")
    return found


def is_harmless(name: str) -> bool:
    """Whether every clause of the name is on the list of what is harmless. `dangers_of` overrules this."""
    clauses = _clauses(_split_server(name)[1])
    return bool(clauses) and all(map(_is_harmless, clauses))


def is_harmless_action(action: str, tool: str) -> bool:
    """Whether the value of an action argument is on the list of what is harmless.

    It may be a bare verb such as `create` or `on`, and then the tool's name gives its object.
    """
    words = words_of(action)
    is_bare = bool(words) and all(word in _HARMLESS_VERBS or word in vocabulary.PARTICLES for word in words)
    return is_harmless(action) or (is_bare and is_harmless(f"change_{_split_server(tool)[1]}"))


def only_looks(name: str) -> bool:
    """Whether the name says that nothing is changed."""
    clauses = _clauses(_split_server(name)[1])
    return bool(clauses) and all(map(_only_looks, clauses))


def names_lock(device: str) -> bool:
    """Whether a device's name is that of a lock, a door or the like. A `garage light` is a light."""
    words = _plain_words(device)
    if words and (words[0] == "light" or words[-1] in ("light", "lamp", "heater", "fan")):
        return False
    return any(_DANGEROUS.get(word) == "unlocks" for word in words)


def _plain(word: str) -> str:
    """Return a word of the vocabulary without its ending. Any other word comes back as it is."""
    return _PLAIN_FORMS.get(word, word)


def _plain_words(name: str) -> list[str]:
    """Return a name's words and known phrases, without their endings."""
    return [_plain(word) for word in _phrased(words_of(name))]


def _split_server(name: str) -> tuple[str, str]:
    """Split `mcp__server__tool` into the server's name and the tool's. Any other name has no server."""
    if name.lower().startswith("mcp__") and name.count("__") > 1:
        _, server, own = name.split("__", 2)
        return server, own
    return "", name


def _clauses(name: str) -> list[list[str]]:
    """Split a name at "and", "or" and "then" into clauses, each a list of words."""
    words = _phrased([part for word in words_of(name) for part in _unglued(word)])
    clauses = [list(clause) for joins, clause in groupby(words, vocabulary.JOINS.__contains__) if not joins]
    # Only a lone clause can be a restart, since `reset_timer_and_history` resets the history too.
    return [_restarted(clauses[0])] if len(clauses) == 1 else clauses


def _unglued(word: str) -> tuple[str, ...]:
    """Split two known words that were written as one, as in `sendmail`. Any other word stays whole."""
    if _plain(word) not in _KNOWN:
        for at in range(3, min(len(word) - 2, 16)):
            if word[:at] in _KNOWN and _plain(word[at:]) in _KNOWN:
                return word[:at], word[at:]
    return (word,)


def _phrased(words: Sequence[str]) -> list[str]:
    """Return the words with each idiom replaced, and each dangerous phrase joined into one word."""
    phrased = []
    at = 0
    while at < len(words):
        size = next((size for size in (3, 2) if _is_phrase(words[at : at + size])), 1)
        phrase = "_".join(words[at : at + size])
        phrased.append(vocabulary.IDIOMS.get(phrase, phrase))
        at += size
    return phrased


def _is_phrase(words: Sequence[str]) -> bool:
    """Whether these words together are an idiom or a dangerous phrase."""
    phrase = "_".join(words)
    return phrase in vocabulary.IDIOMS or _plain(phrase) in _DANGEROUS


def _restarted(clause: list[str]) -> list[str]:
    """Replace "reset", "clear" or "cancel" by "restart" if it acts only on a passing state like a timer."""
    at = next((at for at, word in enumerate(clause) if word in vocabulary.RESTARTS), None)
    if at is None:
        return clause
    # If no object follows the verb, as in `timer_cancel`, the word before the verb is its object.
    objects = [word for word in clause[at + 1 :] if word not in vocabulary.QUALIFIERS] or clause[:at][-1:]
    if objects and all(_plain(word) in vocabulary.PASSING for word in objects):
        return [*clause[:at], "restart", *clause[at + 1 :]]
    return clause


def _verb(clause: Sequence[str]) -> str | None:
    """Return the clause's first harmless verb, or None if it has none."""
    verbs = [word for word in clause if word in _HARMLESS_VERBS]
    # In `shopping_list_add`, "list" is a noun, and the verb is "add".
    has_inner_list = len(verbs) > 1 and verbs[0] == "list" and clause[0] != "list"
    if has_inner_list and verbs[1] in vocabulary.CHANGES - _NOUNS:
        return verbs[1]
    return verbs[0] if verbs else None


def _dangers(clause: Sequence[str]) -> Iterator[Danger]:
    """Yield the danger of each dangerous word, unless the clause only mentions that word."""
    verb = _verb(clause)
    # A gentle verb does not carry out its object: `get_payment` pays nothing, and a draft sends no email.
    is_gentle = verb in vocabulary.LOOKS or verb in vocabulary.TIDIES or clause[-1] == "draft"
    objects_from = clause.index(verb) + 1 if verb and is_gentle else len(clause)
    for at, word in enumerate(clause):
        danger = _DANGEROUS.get(_plain(word))
        if danger and not _is_only_mentioned(word, is_object=at >= objects_from, rest=clause[at + 1 :]):
            yield danger


def _is_only_mentioned(word: str, *, is_object: bool, rest: Sequence[str]) -> bool:
    """Whether a dangerous word only says what a harmless verb is used on.

    `is_object` says that the word follows a verb that looks or tidies, and `rest` holds the words after it.
    """
    plain = _plain(word)
    if plain in vocabulary.ALWAYS:
        # `list_deleted_files` deletes nothing, but `list_delete` may, and `list_secrets` shows them.
        return is_object and word != plain and vocabulary.ALWAYS[plain] not in ("security", "runs-code")
    if plain in vocabulary.AS_VERB and word != f"{plain}s":  # The plural, as in `posts_list`, is a noun.
        return is_object
    # A noun may also come first, as in `mail_search` and `order_status`.
    is_topic = bool(rest) and (
        rest[0] in vocabulary.LOOKS | vocabulary.TIDIES or list(rest) in (["status"], ["stats"])
    )
    return is_object or is_topic


def _only_looks(clause: Sequence[str]) -> bool:
    """Whether a clause has a verb that only looks, or has no verb and names a fact such as the weather."""
    if clause[-1] == "list" and _verb(clause[:-1]) is None:
        # `events_list` looks, but in `watch_list` an unknown verb may act on a list.
        is_after_plural = len(clause) > 1 and clause[-2].endswith("s")
        return is_after_plural or all(_plain(word) in _NOUNS | vocabulary.MAIL for word in clause)
    if _verb(clause) in vocabulary.LOOKS:
        return True
    is_fact = _plain(clause[-1]) in vocabulary.FACTS and all(_plain(word) in _NOUNS for word in clause)
    return (is_fact or clause[-1] in vocabulary.ASPECTS) and _verb(clause[:-1]) is None


def _is_harmless(clause: Sequence[str]) -> bool:
    """Whether a clause only looks, is made of known nouns, or has a known verb that acts on a known thing."""
    if _only_looks(clause):
        return True
    if (verb := _verb(clause)) is None:
        return all(_plain(word) in _NOUNS for word in clause)
    at = clause.index(verb)
    after = [word for word in clause[at + 1 :] if word not in vocabulary.PARTICLES]
    if verb in vocabulary.PLAYS and all(word in vocabulary.PLAYS | vocabulary.PREPOSITIONS for word in after):
        return True
    # The object follows its verb, unless the name ends with the verb, as `calendar.events.insert` does.
    thing = _head(after or clause[:at])
    return thing in vocabulary.THINGS or (
        verb in vocabulary.TIDIES and not vocabulary.MAIL.isdisjoint(map(_plain, clause))
    )


def _head(words: Sequence[str]) -> str:
    """Return the noun that says what an object is. English puts it last: a `calendar_event` is an event."""
    # In `add_to_queue` the object is left out, so its place stands for it.
    rest = dropwhile(vocabulary.PREPOSITIONS.__contains__, words)
    phrase = takewhile(lambda word: word not in vocabulary.PREPOSITIONS, rest)
    nouns = [word for word in phrase if word not in vocabulary.SIDES] or [""]
    return _plain(nouns[-1]) if nouns[-1].endswith("s") else nouns[-1]
