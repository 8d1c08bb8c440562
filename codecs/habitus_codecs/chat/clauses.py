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
_MAX_RIDER = 5
_NO = Token(frozenset({"no"}))
_RESULT_FIRST = Token(frozenset({"cue"}), CHOICES["explanation.result-first"])
_AUTO = Token(frozenset({"cue"}), (LANGUAGE, AUTO))
_A_LIMIT = Token(frozenset({"cue", "vague"}), CHOICES["verbosity.concise"])


def roles_of(words: Iterable[Token]) -> frozenset[str]:
    return frozenset().union(*[word.roles for word in words])


def is_thing(word: Token) -> bool:
    return word.wish in _THINGS or (word.gripe is not None and word.wish is None)


class Clause:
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
        return not self.roles.isdisjoint(roles)

    def names(self, tag: str) -> bool:
        return any(word.wish == CHOICES[tag] for word in self.words)

    def _sets_a_task(self) -> bool:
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
        """Whether an unknown word is who is answered, or who wishes: "reply to Hans", "Anna wants"."""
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
        """Whether an unknown word follows "the", and does not just describe a cue: "the fake praise"."""
        for at, article in enumerate(self.words[:before]):
            if "the" in article.roles:
                noun, following, *_ = (
                    *(w for w in self.words[at + 1 : at + 4] if not _is_adjective(w)),
                    _NO,
                    _NO,
                )
                if not noun.roles and not is_thing(following):
                    return True
        return False


def _is_adjective(word: Token) -> bool:
    return "filler" in word.roles and word.roles <= {
        "filler",
        "tongue",
        "same",
        "number",
        "unit",
        "to",
        "degree",
    }


def may_name_a_value(roles: frozenset[str]) -> bool:
    """False if no clause of a sentence with these roles has a cue, even through `_with_pairs`."""
    if not roles.isdisjoint(("cue", "result", "tongue", "unit")):
        return True
    return not (roles.isdisjoint(_EXCESS) or roles.isdisjoint(("says", "command")))


def _with_pairs(words: Sequence[Token]) -> Sequence[Token]:
    """Two words may name a value together, in either order: "first" and "the answer", "less" and "talk"."""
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
    plain = "you" in roles or sum(not word.roles for word in words) <= ("command" in roles)
    if plain and "cue" not in roles and not roles.isdisjoint(_EXCESS):
        return [_as_talk(word) if word.roles & {"says", "command"} else word for word in words]
    return words


def _without_rival(words: Sequence[Token]) -> Sequence[Token]:
    """In "candor over comfort", the unknown word is only the other side, and names no work."""
    if len(words) == 3 and "contrast" in words[1].roles and "cue" in words[0].roles and not words[2].roles:
        return words[:1]
    return words


def _as_talk(word: Token) -> Token:
    return Token(word.roles | {"cue"}, gripe=CHOICES["verbosity.concise"])


def _without_rider(words: Sequence[Token]) -> Sequence[Token]:
    """Only the first words after the last cue can say what it is about. The rest give reasons and limits."""
    end = max((at + 1 for at, word in enumerate(words) if "cue" in word.roles), default=0)
    if not end:
        return words
    if words[end - 1].wish == (LANGUAGE, AUTO) and not roles_of(words[:end]).isdisjoint(ANCHORS):
        return words[:end]
    return [*words[:end], *takewhile(lambda word: "which" not in word.roles, words[end : end + _MAX_RIDER])]


def _groups(words: Sequence[Token]) -> Iterator[list[Token]]:
    """A pause ends a clause, and a conjunction starts one."""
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
    """Whether these words only refuse what came before: "emoji: never", "all those lists. Stop it"."""
    refusals = [word for word in words if word.roles.isdisjoint(("filler", "please", "pause"))]
    firm = not roles_of(refusals).isdisjoint(("you", "lasting"))  # a plain "no" may answer a question
    return firm and all(not word.roles.isdisjoint(NEGATIONS) for word in refusals)


def _is_refused_later(group: list[Token], later: list[Token]) -> bool:
    """As in "emoji break my terminal, so leave them out"."""
    roles = roles_of(group)
    if "cue" not in roles or not later or not roles.isdisjoint((*NEGATIONS, *_EXCESS, "remark")):
        return False
    if is_verdict(later):
        return True
    following = roles_of(later)
    unasked = any(map(is_thing, group)) and roles.isdisjoint(("use", "want", "welcome"))
    return unasked and "cue" not in following and not following.isdisjoint((*NEGATIONS, "fewer"))


def split(words: Sequence[Token], verb_last: bool) -> Iterator[Clause]:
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
