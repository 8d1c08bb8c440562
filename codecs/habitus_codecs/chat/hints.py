"""Finds what a message hints at, by weighing each clause against the sentences around it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from ..catalog import AUTO, LANGUAGE, LANGUAGES, TONE, VERBOSITY
from ..signals import Hint
from .clauses import RANKING, STRUCTURE, Clause, is_verdict, may_name_a_value, roles_of, split
from .han import chinese_tag
from .lexicon import PAUSE, Lexicon, Token, read_words
from .lexicon import lexicon as lexicon_of
from .passages import Passage
from .phrasebook import Found, clearest
from .request import read_request
from .scoring import Setting, is_about_answers
from .spelling import units
from .stance import stances
from .tables import CHINESE, HostCues

# A message without one of these gives no hint.
_TELLING = frozenset(("cue", "result", "says", "command", "unit", "tongue"))
_NOUN_PHRASE = frozenset(("filler", "and", "pause", "work", "code", "unit", "to", "degree"))
_NAME = re.compile(r"(?:(?<= to )|(?<= with ))[A-Z][a-z]+\b(?! [A-Z])")
_Scanned = tuple[Passage, Lexicon, list[Token]]


class _Sentence:
    """One sentence, split into clauses.

    Attributes:
        languages: How often it names each language.
        language: The language that it is written in.
        own: The clauses that may state the owner's wish. A question or a narrowed sentence has none.
        cites: It goes on with someone else's words, or with material for the work.
        narrowed: It is limited to one occasion, or to one kind of work.
    """

    def __init__(self, text: str, lexicon: Lexicon, words: list[Token]) -> None:
        self.text = text
        self.roles = roles_of(words)
        self.languages = Counter(word.wish for word in words if word.wish and word.wish[1] in LANGUAGES)
        self.language = chinese_tag(text) if lexicon.tag == CHINESE else lexicon.tag
        clauses = list(split(words, lexicon.verb_last))
        # "Could you be brief?", "why so long?" and "be brief, ok?" only look like questions.
        request = self.roles & {"ask", "please", "remark"} or "hello" in roles_of(words[-1:])
        question = not request and (text.rstrip("!. ").endswith(("?", "؟")) or "question" in self.roles)
        self.is_task = (question and "cue" not in self.roles) or any(clause.is_task for clause in clauses)
        self.about_work = any(clause.about_work for clause in clauses)
        self.own = list(takewhile(lambda clause: not _cites(clause), clauses))
        self.cites = len(self.own) < len(clauses)
        self.narrowed = any(map(_narrows, clauses))
        if question or self.narrowed:
            self.own = []

    def hints(self, phrased: tuple[Hint, ...], after_work: bool, beside_task: bool) -> list[Hint]:
        """Return the sentence's hints: from its phrases, else its words, else the lasting requests.

        `phrased` is what the phrasebook found in it. `after_work` says that the message spoke of the work
        before this sentence, and `beside_task` that the message also sets a task.
        """
        alone = not (after_work or beside_task)
        found = self._of_languages(self._by_words(after_work, beside_task))
        general = alone or not self.roles.isdisjoint(("you", "lasting"))
        if phrased and general and not (self.cites or self.narrowed):
            # A phrase says more than one of its words: "don't ask if I want more details".
            lasting = any(hint.lasting for hint in found)
            others = [hint for hint in found if hint.key not in {VERBOSITY, *(each.key for each in phrased)}]
            return [*others, *(replace(hint, lasting=hint.lasting or lasting) for hint in phrased)]
        # The lasting requests know more ways to ask, where the sentence says nothing else.
        request = read_request(self.text.strip()) if self.own and not found else None
        if request and not request.once and (request.lasting or alone):
            return [Hint(*choice, lasting=request.lasting) for choice in request.choices]
        return found

    def _by_words(self, after_work: bool, beside_task: bool) -> list[Hint]:
        """Return the hints of each clause that is judged to be about the assistant's answers."""
        lasting = any(c.lasting and not (c.cues or c.unknown or c.about_work) for c in self.own)
        found: list[Hint] = []
        for clause, following in zip(self.own, [*self.own[1:], None], strict=False):
            lasting = lasting or (clause.lasting and bool(clause.cues))
            hints = self._fitting(clause)
            if found and "contrast" in clause.words[0].roles:
                # What is turned down only sharpens the wish: "bullet points, not walls of text".
                hints = [hint for hint in hints if hint.against or hint.key == found[-1].key]
            setting = Setting(self.roles, lasting, after_work, beside_task, _continues_a_noun(following))
            if hints and is_about_answers(clause, setting):
                found += [self._in_its_script(replace(hint, lasting=lasting)) for hint in hints]
            after_work = after_work or (LANGUAGE not in clause.keys and _is_other_business(clause))
        return found

    def _of_languages(self, found: list[Hint]) -> list[Hint]:
        """Correct the hints of a sentence that names languages both as conditions and as answers.

        Such a sentence asks for the language of each message, or for no one language.
        """
        if len(self.languages) < 2 or max(self.languages.values()) < 2:
            return found
        others = [hint for hint in found if hint.key != LANGUAGE]
        # "If I ask in French, answer in French, and if in German, in German."
        if min(self.languages.values()) > 1 and any(clause.anchored for clause in self.own):
            return [*others, Hint(LANGUAGE, AUTO, any(clause.lasting for clause in self.own))]
        # "Japanese, but English if I write English."
        return others if "if" in self.roles else found

    def _fitting(self, clause: Clause) -> list[Hint]:
        """Return the hints of one clause, less those that the rest of the sentence overrules."""
        if clause.has("once", "unless"):
            return []
        hints = [hint for hint in stances(clause) if hint.key != RANKING or "options" in self.roles]
        if "mix" in self.roles and any(c.names("structure.bullets") for c in self.own):
            hints = [
                replace(hint, value="mixed") if hint.key == STRUCTURE and not hint.against else hint
                for hint in hints
            ]
        # "Even when asked in English, answer in German."
        if hints and not clause.anchored and any(map(_sets_language, self.own)):
            return [hint for hint in hints if hint.key != LANGUAGE or hint.against]
        return hints

    def _in_its_script(self, hint: Hint) -> Hint:
        """Read a wish for Chinese that is written in Traditional characters as a wish for Traditional."""
        if (hint.key, hint.value, self.language) == (LANGUAGE, "zh-CN", "zh-TW") and "簡" not in self.text:
            return replace(hint, value="zh-TW")
        return hint


def _sets_language(clause: Clause) -> bool:
    """Return whether the clause plainly says which language to answer in."""
    return (
        clause.anchored
        and LANGUAGE in clause.keys
        and not (clause.objecting or clause.about_work or clause.has("unless"))
    )


def _cites(clause: Clause) -> bool:
    """Return whether someone else's words, or material for the work, follow the clause.

    Examples are "she said" and "translate this:".
    """
    if clause.has("colon") and (
        clause.about_work or (clause.is_task and not clause.anchored and clause.keys <= {LANGUAGE})
    ):
        return True
    return clause.has("reported") and not clause.has("unless")


def _narrows(clause: Clause) -> bool:
    """Return whether it limits its whole sentence: "for commit messages, ...", "just this once, ..."."""
    if clause.has("once"):
        return not (clause.unknown or clause.about_work or clause.has("is"))
    opener = clause.words[0].roles
    return "scope" in opener and (clause.about_work or ("and" in opener and clause.names_a_noun()))


def _is_other_business(clause: Clause) -> bool:
    """Return whether the clause seems to be about anything but the assistant's answers."""
    return clause.about_work or clause.is_task or clause.unknown > 1 or clause.names_a_noun()


def _continues_a_noun(clause: Clause | None) -> bool:
    """Return whether the clause may be the rest of a noun phrase: "use short, descriptive names"."""
    return clause is not None and clause.roles <= _NOUN_PHRASE and _is_other_business(clause)


def _without_names(text: str, host: HostCues) -> str:
    """Replace a person's name after "to" or "with" by "someone".

    A capital shows that a word is a name, unless the tables know it: "with Dave", but "to German".
    """
    known = lexicon_of("en", host).entries
    return _NAME.sub(lambda name: name[0] if name[0].lower() in known else "someone", text)


def _scan(passages: list[Passage], host: HostCues) -> list[_Scanned]:
    """Look up the words of each passage. An afterthought joins the sentence before it: "No emoji. Ever."."""
    scanned: list[_Scanned] = []
    for passage in passages:
        lexicon, words = read_words(units(_without_names(passage.text, host)), host)
        follows = scanned and scanned[-1][0].line == passage.line
        if follows and (is_verdict(words) or (len(words) == 1 and "lasting" in words[0].roles)):
            scanned[-1][2].extend((PAUSE, *words))
        else:
            scanned.append((passage, lexicon, words))
    return scanned


def _sentences(scanned: list[_Scanned]) -> Iterator[tuple[Passage, _Sentence]]:
    """Yield the owner's own sentences, each with its passage.

    What follows words such as "the prompt is:" is left out. That is the rest of their line, or else the next
    paragraph.
    """
    cited_line = None
    cited = started = False
    for passage, lexicon, words in scanned:
        if not passage.text:
            cited = cited and not started
        elif cited:
            started = True
        elif passage.line != cited_line:
            yield passage, (sentence := _Sentence(passage.text, lexicon, words))
            if sentence.cites:
                cited, started = not words[-1].roles.isdisjoint(("colon", "reported")), False
                cited = cited and not passage.text.rstrip().endswith(".")
                cited_line = passage.line if ":" in passage.text else None


def _may_hint(scanned: list[_Scanned]) -> bool:
    """Return whether any word could lead to a hint. Most messages fail this, and need no more work."""
    roles = [roles_of(words) for _, _, words in scanned]
    if all(map(_TELLING.isdisjoint, roles)):
        return False
    return any(map(may_name_a_value, roles)) or any(read_request(p.text.strip()) for p, _, _ in scanned)


def find_hints(
    passages: list[Passage], phrases: list[Found], host: HostCues
) -> tuple[tuple[Hint, ...], str | None]:
    """Return a message's hints at a style or at a host's cue, and the language of their words."""
    scanned = _scan(passages, host)
    if not (phrases or _may_hint(scanned)):
        return (), None
    sentences = list(_sentences(scanned))
    phrased = {p: clearest([each for each in phrases if each.passage == p]) for p, _ in sentences}
    tasks = any(sentence.is_task and not (p.item or p.heading or phrased[p]) for p, sentence in sentences)
    found: list[Hint] = []
    language = line = None
    under_work = after_work = False
    for passage, sentence in sentences:
        if passage.heading:
            under_work = after_work = "work" in sentence.roles
        elif passage.item and passage.line != line:
            after_work = under_work  # each item of a list is a rule of its own
        line = passage.line
        if hints := sentence.hints(phrased[passage], after_work, tasks):
            found += hints
            language = language or sentence.language
        else:
            after_work = after_work or sentence.about_work or sentence.is_task
    agreed = _agreed(found)
    return agreed, language if agreed else None


def _agreed(found: list[Hint]) -> tuple[Hint, ...]:
    """Resolve the conflicts among a message's hints, so that at most one value is asked for each key."""
    lasting = {replace(hint, lasting=False) for hint in found if hint.lasting}
    hints = list(dict.fromkeys(replace(hint, lasting=False) for hint in found))
    neither = {Hint(VERBOSITY, "concise", against=True), Hint(VERBOSITY, "detailed", against=True)}
    if neither.issubset(hints):  # "not too long and not too short"
        hints = [*(hint for hint in hints if hint.key != VERBOSITY), Hint(VERBOSITY, "balanced")]
    if sum(hint.key == LANGUAGE and not hint.against for hint in hints) > 2:  # a list of languages
        hints = [hint for hint in hints if hint.key != LANGUAGE or hint.value == AUTO]
    hints = [hint for hint in hints if replace(hint, against=not hint.against) not in hints]

    def weight(hint: Hint) -> tuple[int, ...]:
        if hint.key == TONE:  # "direct but friendly" is first of all direct
            return (hint.value == "direct",)
        if hint.key == LANGUAGE:  # a complaint comes before its cure: "English again? German, please"
            return hint in lasting, hint.value == AUTO, hints.index(hint)
        return hint in lasting, hint.value == "balanced"  # "a moderate amount of detail"

    def wins(hint: Hint) -> bool:
        rivals = (other for other in hints if other.key == hint.key and other != hint and not other.against)
        return all(weight(hint) > weight(rival) for rival in rivals)

    return tuple(replace(hint, lasting=hint in lasting) for hint in hints if hint.against or wins(hint))
