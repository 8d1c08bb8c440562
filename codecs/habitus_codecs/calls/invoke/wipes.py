"""Whether the name of a script, a target or a verb says that it deletes. A path or a pattern says nothing."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..programs import has_trait

_MAX_NAME = 128
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[^A-Za-z0-9]+")
_DELETES = "delete|destroy|purge|prune|wipe|erase|drop|flush|reset|unpublish"
# One of those as a whole word, such as `destroy`, `delete-volume`, `db:drop` or `-XDELETE`.
_VERB = re.compile(rf"(?:--|-X|--method=|--request=|\w+:)?(?:{_DELETES})(?:[-:][\w-]+)?", re.IGNORECASE)
_STRONG = re.compile(rf"(?:db)?(?:{_DELETES}|nuke)(?:db|database|all|tables?)?")
# These delete only where a database is meant: `make clean` and `docker compose down` do not.
_WEAK = re.compile(
    r"fresh|refresh|clean|clear|empty|truncate|remove|rm|recreate|rebuild|reinit|replant|teardown"
    r"|down|downgrade|rollback|undo|revert|redo|zero"
)
_DATABASE = re.compile(
    r"db|databases?|schema|tables?|migrat(?:e|ions?)|seeds?|sql|postgres|pg|mysql|mongo|redis|ecto|doctrine"
    r"|alembic|prisma|flyway|liquibase|goose|dbmate|diesel|sqlx|sqitch|knex|sequelize|typeorm|drizzle|\w+db"
)
_IDIOMS = re.compile(
    r"accept data loss|(?:schema|structure|fixtures) load|database update 0|(?:kit|db) push force|db setup$"
)
_EXAMINES = re.compile(r"(?:run|unit|py)?tests?|spec|e2e|lint|check|bench|debug|repro(?:duce)?|verify")
_SUFFIX = re.compile(r"\.(?:[a-z]{1,3}|json|yaml|toml|html|conf|java|bash)$")
_NAME = re.compile(r"(?:--?|ecto\.)?\w[\w:-]{0,127}")
_VALUED_FLAGS = ("-C", "-f", "-k", "-t", "-m")


def name_words(name: str) -> list[str]:
    """Return the words inside a name such as `db:dropAll`. There is at least one, which may be empty."""
    return _WORD_BREAK.sub("_", name[:_MAX_NAME]).lower().strip("_").split("_")


def says_delete(words: Sequence[str]) -> bool:
    """Whether one of the words is a verb or a flag for deleting, such as `destroy` or `-XDELETE`."""
    return any(map(_VERB.fullmatch, words))


def task_wipes(name: str, words: Sequence[str]) -> bool:
    """Whether the command is, or is given, a script or a task whose name says that it deletes."""
    if has_trait(name, "task runner"):
        return verb_wipes(name, words, verbs=len(words))
    files = _possible_scripts(words) if has_trait(name, "interpreter") else [name]
    return any(map(_file_wipes, files))


def _possible_scripts(words: Sequence[str]) -> list[str]:
    """Return the file names that an interpreter may run.

    That is its first operand. An operand that follows a flag may be only that flag's value, so the next one
    then counts too.
    """
    names = []
    for before, word in pairwise(("", *words)):
        if word == "-m":
            break
        if not word.startswith("-") and word != "run":
            names.append(word.rpartition("/")[2])
            if not before.startswith(("--", "-r", "-W", "-X")):
                break
    return names


def _file_wipes(name: str) -> bool:
    """Whether a script's file name says that it deletes, as `reset_db.py` does and `test_reset.py`
    does not.
    """
    parts = name_words(_SUFFIX.sub("", name[:_MAX_NAME]))
    # A shell script is no test file, although it may be for the tests' database.
    if not name.endswith("sh") and _has(_EXAMINES, [parts[0], parts[-1]]):
        return False
    # A file's name is often its subject, as in `soft_delete.py`, so a verb counts only at its start.
    empties_database = _has(_DATABASE, parts) and (_has(_STRONG, parts) or _has(_WEAK, parts))
    return _has(_STRONG, parts[:1]) or empties_database


def script_wipes(words: Sequence[str]) -> bool:
    """Whether a package's script, given with its words, says that it deletes.

    A test's words are only patterns.
    """
    is_test = bool(words) and _has(_EXAMINES, name_words(words[0])[:1])
    return verb_wipes("", words[:1] if is_test else words)


def verb_wipes(name: str, words: Sequence[str], *, verbs: int = 1) -> bool:
    """Whether the words of a program that we do not know say that it deletes.

    Its first bare words, as many as `verbs`, are taken for verbs. A later word counts only where a database
    is meant.
    """
    if _has(_EXAMINES, name_words(_subject(name, words))):
        return False
    said = name_words(name)  # the words so far, which may show that a database is meant
    for before, word in pairwise(("", *words)):
        word = word.partition("=")[0] if word.startswith("--") else word
        if word == "test" and verbs <= 1:
            break  # What follows picks tests.
        if not _NAME.fullmatch(word) or _is_harmless_task(word):
            continue
        is_verb = verbs > 0 and not word.startswith("-") and not _is_value(before, verbs)
        if _word_wipes(word, said, is_verb=is_verb):
            return True
        verbs -= is_verb
        said += _context(word)
    return _IDIOMS.search(" ".join(said)) is not None


def _subject(name: str, words: Sequence[str]) -> str:
    """Return the name that says what a command is about: the script's for python, and else the program's."""
    script = next((word for word in words if not word.startswith("-")), "") if name == "python" else ""
    return _SUFFIX.sub("", script.rpartition("/")[2]) if script else name


def _is_value(before: str, verbs: int) -> bool:
    """Whether the word after `before` is a flag's value, when `verbs` more verbs are expected."""
    return before in _VALUED_FLAGS or (before.startswith("-") and verbs == 1)


def _is_harmless_task(word: str) -> bool:
    """Whether a word names a test or a build, whose subject may sound harmful, as in
    `test:password-reset`.
    """
    parts = name_words(word)
    is_check = _has(_EXAMINES, parts[:1]) or word.startswith("build:")
    return is_check and not word.startswith("-") and not _has(_DATABASE, parts)


def _word_wipes(word: str, said: list[str], *, is_verb: bool) -> bool:
    """Whether one word says "delete".

    `said` holds the earlier words, which may show that a database is meant.
    """
    parts = name_words(word)
    of_database = _has(_DATABASE, said + parts)
    if word.startswith("-"):
        # `--force-reset` deletes, while `--no-reset` and `--clean` do not.
        return parts[0] != "no" and of_database and _has(_STRONG, parts)
    if _has(_STRONG, parts) and (is_verb or of_database or ":" in word):
        return True
    return of_database and _has(_WEAK, parts)


def _context(word: str) -> list[str]:
    """Return the parts of a word that later words are read against.

    A flag such as `--db` does not make the words after it about a database.
    """
    parts = name_words(word)
    if not word.startswith("-"):
        return parts
    return [part for part in parts if not (_WEAK.fullmatch(part) or _DATABASE.fullmatch(part))]


def _has(pattern: re.Pattern[str], parts: Sequence[str]) -> bool:
    """Whether the pattern matches one of the parts whole."""
    return any(map(pattern.fullmatch, parts))
