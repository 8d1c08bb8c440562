"""Splits a sentence into clauses, and sums up what the words of each one do."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from ..catalog import AUTO, COMMENTS, LANGUAGE, TONE, VERBOSITY
from .lexicon import UNKNOWN, Token
from .tables import CHOICES

STRUCTURE, RANKING = "response.structure", "recommendation.ranking"
ANCHORS = ("command", "answers")
REQUESTS = ("command", "use", "want", "manner", "please", "ask", "lasting")
NEGATIONS = ("no", "drop")
GRADED = (VERBOSITY, TONE)  # the keys whose words are adjectives

# What an answer can hold, and be asked to do without.
_THINGS = {
    CHOICES[tag] for tag in ("structure.bullets", "emoji.welcome", "comments.thorough", "suggestions.normal")
}
_EXCESS = ("too", "after", "fewer")
_ADJECTIVE_ROLES = frozenset(("filler", "tongue", "same", "number", "unit", "to", "degree"))
_MAX_RIDER = 5  # words after the last cue
_NO = Token(frozenset({"no"}))
_RESULT_FIRST = Token(frozenset({"cue"}), CHOICES["explanation.result-first"])
_AUTO = Token(frozenset({"cue"}), (LANGUAGE, AUTO))
_A_LIMIT = Token(frozenset({"cue", "vague"}), CHOICES["verbosity.concise"])


def roles_of(words: Iterable[Token]) -> frozenset[str]:
    """Return every role that any of these words has."""
    return frozenset().union(*[word.roles for word in words])


def is_thing(word: Token) -> bool:
    """Return whether the word names something that an answer can hold or do without, such as emoji."""
    return word.wish in _THINGS or (word.gripe is not None and word.wish is None)


class Clause:
    """One clause of a sentence, and what its words add up to.

    Attributes:
        cues: The places of the words that name a value, or complain of one.
        keys: The catalog keys of the values that it names.
        unknown: How many of its words no table knows.
        anchored: It has a word for answering or for answers, such as "reply".
        objecting: It has a negation, or a word such as "too" or "fewer".
        griping: It has a word that can only be a complaint, such as "wordy".
        correcting: It is objecting or griping.
        about_work: It speaks of the work at hand, or of a third person, and not of the answers.
        general: It speaks of the assistant's answers as a whole.
        is_task: It gives the assistant something to do.
        lasting: It says that it should hold from now on.
    """

    def __init__(self, words: Sequence[Token], verb_last: bool) -> None:
        words = _with_pairs(_without_rival(words))
        self.words = words = words if verb_last else _without_rider(words)
        self.verb_last = verb_last
        self.roles = roles_of(words)
        self.cues = [at for at, word in enumerate(words) if "cue" in word.roles]
        self.keys = {word.wish[0] for word in words if word.wish}
        self.unknown = sum(not word.roles for word in words)
        self.anchored = self.has(*ANCHORS)
        self.objecting = self.has(*NEGATIONS, *_EXCESS, "undo", "remark")
        self.griping = any(word.gripe and not word.wish for word in words)
        self.correcting = self.griping or self.objecting
        self.about_work = (
            self.has("work", "translate")
            or (self.has("code") and COMMENTS not in self.keys)
            or self.keys >= {COMMENTS, LANGUAGE}
            or self._names_someone()
        )
        self.general = any(word.roles >= {"you", "answers"} for word in words)  # "your answers"
        self.is_task = self._sets_a_task()
        # "Always" may only say how things are: "your answers are always long".
        describing = self.has("remark") or (self.has("is") and not self.has("want", "no"))
        self.lasting = self.has("lasting") and not describing

    def has(self, *roles: str) -> bool:
        """Return whether any of its words has one of these roles."""
        return not self.roles.isdisjoint(roles)

    def names(self, tag: str) -> bool:
        """Return whether a word names the value with this name, such as "verbosity.concise"."""
        return any(word.wish == CHOICES[tag] for word in self.words)

    def _sets_a_task(self) -> bool:
        """Return whether a verb in the clause orders some work, and not just a way of answering."""
        if (self.correcting and self.has("you")) or RANKING in self.keys:
            return False
        # "Explain" opens a task, but also a wish: "explain things step by step".
        harmless = self.cues or not (self.unknown or self.about_work or self.has("this"))
        opening = takewhile(lambda word: self.verb_last or word.roles.isdisjoint(NEGATIONS), self.words)
        # "How" asks only as a first word.
        verbs = (
            word
            for at, word in enumerate(opening)
            if "task" in word.roles and not (at and "which" in word.roles)
        )
        return any(not harmless or word.roles.isdisjoint(REQUESTS) for word in verbs)

    def _names_someone(self) -> bool:
        """Return whether an unknown word is who is answered, or who wishes: "reply to Hans", "Anna wants"."""
        words = [_NO, _NO, *self.words, _NO]
        for earlier, before, word, after in zip(words, words[1:], words[2:], words[3:], strict=False):
            if word.roles or self.verb_last:
                continue
            verb = earlier if "to" in before.roles else before
            addressed = "framed" in after.roles and not verb.roles.isdisjoint(("command", "says"))
            last = after is _NO and earlier.wish and earlier.wish[0] == LANGUAGE  # "in German to Hans"
            if addressed or (last and before.roles & {"to", "command"}) or "wishes" in after.roles:
                return True
        return False

    def names_a_noun(self, before: int | None = None) -> bool:
        """Return whether an unknown word follows "the", and so probably names a part of the work.

        A word that only describes a cue does not count: "the fake praise". With `before`, only a "the" among
        that many first words does.
        """
        for at, article in enumerate(self.words[:before]):
            if "the" in article.roles:
                nouns = [word for word in self.words[at + 1 : at + 4] if not _is_adjective(word)]
                noun, following = [*nouns, _NO, _NO][:2]
                if not noun.roles and not is_thing(following):
                    return True
        return False


def _is_adjective(word: Token) -> bool:
    """Return whether the word is filler that may stand between "the" and its noun."""
    return "filler" in word.roles and word.roles <= _ADJECTIVE_ROLES


def may_name_a_value(roles: frozenset[str]) -> bool:
    """Return whether words with these roles could name a value, alone or through `_with_pairs`."""
    if not roles.isdisjoint(("cue", "result", "tongue", "unit")):
        return True
    return not (roles.isdisjoint(_EXCESS) or roles.isdisjoint(("says", "command")))


def _with_pairs(words: Sequence[Token]) -> Sequence[Token]:
    """Return the words with a cue put in where two of them name a value together, in either order.

    Examples are "first" with "the answer", and "less" with "talk".
    """
    roles = roles_of(words)
    if roles >= {"first", "result"}:
        return [_RESULT_FIRST if "result" in word.roles else word for word in words]
    if roles >= {"tongue", "same"} and "cue" not in roles:
        return [_AUTO if "tongue" in word.roles else word for word in words]
    if roles >= {"most", "unit"} or (
        "cue" not in roles and roles >= {"number", "unit"} and roles & {*ANCHORS, "manner"}
    ):
        limit = (word for word in words if word.roles.isdisjoint(("most", *NEGATIONS, *_EXCESS)))
        return [_A_LIMIT if "unit" in word.roles else word for word in limit]
    unknown_allowed = 1 if "command" in roles else 0
    plain = "you" in roles or sum(not word.roles for word in words) <= unknown_allowed
    if plain and "cue" not in roles and not roles.isdisjoint(_EXCESS):
        return [_as_talk(word) if word.roles & {"says", "command"} else word for word in words]
    return words


def _without_rival(words: Sequence[Token]) -> Sequence[Token]:
    """Cut a clause such as "candor over comfort" down to its cue.

    Its unknown word is only the other side of the contrast, and must not count as naming some work.
    """
    if len(words) == 3 and "contrast" in words[1].roles and "cue" in words[0].roles and not words[2].roles:
        return words[:1]
    return words


def _as_talk(word: Token) -> Token:
    """Return a verb of speaking as a complaint of wordiness, which it is in "you talk too much"."""
    return Token(word.roles | {"cue"}, gripe=CHOICES["verbosity.concise"])


def _without_rider(words: Sequence[Token]) -> Sequence[Token]:
    """Drop the reasons and limits that trail a clause.

    Only the first few words after the last cue can say what the cue is about.
    """
    end = max((at + 1 for at, word in enumerate(words) if "cue" in word.roles), default=0)
    if not end:
        return words
    if words[end - 1].wish == (LANGUAGE, AUTO) and not roles_of(words[:end]).isdisjoint(ANCHORS):
        return words[:end]
    return [*words[:end], *takewhile(lambda word: "which" not in word.roles, words[end : end + _MAX_RIDER])]


def _groups(words: Sequence[Token]) -> Iterator[list[Token]]:
    """Yield the words of each clause. A pause ends a clause, and a conjunction starts one."""
    group: list[Token] = []
    for word, following in zip(words, [*words[1:], UNKNOWN], strict=False):
        if word.roles >= {"and", "too"}:  # "stop being so brief", but "I'm busy, so be brief"
            degree = group and following.wish and following.wish[0] in GRADED
            word = Token(word.roles - {"and" if degree else "too"})
        if group and "and" in word.roles:
            yield group
            group = []
        group.append(word)
        if "pause" in word.roles:
            yield group
            group = []
    if group:
        yield group


def is_verdict(words: Sequence[Token]) -> bool:
    """Return whether these words only refuse what came before: "emoji: never", "all those lists. Stop it"."""
    refusals = [word for word in words if word.roles.isdisjoint(("filler", "please", "pause"))]
    firm = not roles_of(refusals).isdisjoint(("you", "lasting"))  # a plain "no" may answer a question
    return firm and all(not word.roles.isdisjoint(NEGATIONS) for word in refusals)


def _is_refused_later(group: list[Token], later: list[Token]) -> bool:
    """Return whether the next clause refuses what this one names: "emoji break it, so leave them out"."""
    roles = roles_of(group)
    if "cue" not in roles or not later or not roles.isdisjoint((*NEGATIONS, *_EXCESS, "remark")):
        return False
    if is_verdict(later):
        return True
    following = roles_of(later)
    unasked = any(map(is_thing, group)) and roles.isdisjoint(("use", "want", "welcome"))
    return unasked and "cue" not in following and not following.isdisjoint((*NEGATIONS, "fewer"))


def split(words: Sequence[Token], verb_last: bool) -> Iterator[Clause]:
    """Yield a sentence's clauses, each with the negation that reaches it from a neighbouring clause."""
    groups = list(_groups(words))
    forbidding = False
    for group, later in zip(groups, [*groups[1:], []], strict=False):
        if _is_refused_later(group, later):
            group = [_NO, *group]
        roles = roles_of(group)
        opening = roles_of(takewhile(lambda word: "cue" not in word.roles, group))
        asking = any("answers" not in word.roles and word.roles.intersection(REQUESTS) for word in group)
        bare = opening <= {"and", "filler", "the", "pause", "scope"} and not asking
        # The end of a list is forbidden too: "no tables, headings or bullet points".
        if forbidding and bare and "and" in roles and all(is_thing(w) for w in group if "cue" in w.roles):
            group = [group[0], _NO, *group[1:]]
        forbidding = not roles.isdisjoint(NEGATIONS) or (forbidding and bare)
        yield Clause(group, verb_last)
