"""Whether the name of a script, a target or a verb says that it deletes. A path or a pattern says nothing."""

import re
from collections.abc import Sequence
from itertools import pairwise

from .matching import name_words

# Each bare word after one of these is a task's name.
TASK_RUNNERS = frozenset(
    {"make", "gmake", "just", "task", "rake", "rails", "mise", "mage", "composer", "mix", "nx", "turbo"}
    | {"gradle", "gradlew", "mvn", "mvnw", "poe", "invoke"}
)
# The first operand of one of these is a script.
_INTERPRETERS = re.compile(r"python|node|tsx|ts-node|deno|ruby|php|perl|(?:ba|z|da)?sh|go")
_DELETES = "delete|destroy|purge|prune|wipe|erase|drop|flush|reset|unpublish"
# As a whole word, in any position: `destroy`, `delete-volume`, `db:drop`, `-XDELETE`.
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
_FILE = re.compile(r"\.(?:[a-z]{1,3}|json|yaml|toml|html|conf|java|bash)$")
_NAME = re.compile(r"(?:--?|ecto\.)?\w[\w:-]{0,127}")


def says_delete(words: Sequence[str]) -> bool:
    return any(map(_VERB.fullmatch, words))


def task_wipes(name: str, words: Sequence[str]) -> bool:
    """For any command: it is, or is given, a script or a task with such a name."""
    if name in TASK_RUNNERS:
        return verb_wipes(name, words, tasks=len(words))
    if not _INTERPRETERS.fullmatch(name):
        return _file_wipes(name)
    for before, word in pairwise(("", *words)):
        if word == "-m":
            break
        if word[:1] != "-" and word != "run":
            if _file_wipes(word.rpartition("/")[2]):
                return True
            if not before.startswith(("--", "-r", "-W", "-X")):  # Otherwise it may be only that flag's value.
                break
    return False


def _file_wipes(name: str) -> bool:
    parts = name_words(_FILE.sub("", name[:128]))
    # A shell script is no test file, though it may be for the tests' database.
    if not name.endswith("sh") and (_EXAMINES.fullmatch(parts[0]) or _EXAMINES.fullmatch(parts[-1])):
        return False
    # A file's name is often its subject, as in `soft_delete.py`.
    return bool(_STRONG.fullmatch(parts[0])) or (
        _has(_DATABASE, parts) and (_has(_STRONG, parts) or _has(_WEAK, parts))
    )


def script_wipes(words: Sequence[str]) -> bool:
    """For a package's script and its words. Those of a test are patterns."""
    examines = words and _EXAMINES.fullmatch(name_words(words[0][:128])[0])
    return verb_wipes("", words[:1] if examines else words)


def verb_wipes(name: str, words: Sequence[str], *, tasks: int = 1) -> bool:
    """For a program that we do not know. Its first bare words, so many, are taken for verbs."""
    said = name_words(name[:128])
    if name == "python" and (script := next((word for word in words if word[:1] != "-"), "")):
        name = _FILE.sub("", script.rpartition("/")[2])
    if any(map(_EXAMINES.fullmatch, name_words(name[:128]))):
        return False
    for previous, word in pairwise(("", *words)):
        word = word.partition("=")[0] if word.startswith("--") else word
        if not _NAME.fullmatch(word):
            continue
        parts = name_words(word)
        if word.startswith("-"):
            # `--force-reset` deletes, and `--no-reset` or `--clean` does not.
            if parts[0] != "no" and _has(_DATABASE, said + parts) and _has(_STRONG, parts):
                return True
            said += (part for part in parts if not _WEAK.fullmatch(part) and not _DATABASE.fullmatch(part))
            continue
        stores = _has(_DATABASE, parts)
        if not stores and (_EXAMINES.fullmatch(parts[0]) or word.startswith("build:")):
            if tasks <= 1 and word == "test":
                break  # What follows picks tests.
            continue
        is_value = previous in ("-C", "-f", "-k", "-t", "-m") or (previous[:1] == "-" and tasks == 1)
        leads = tasks > 0 and not is_value
        tasks -= leads
        if _has(_STRONG, parts) and (leads or stores or ":" in word or _has(_DATABASE, said)):
            return True
        said += parts
        if _has(_WEAK, parts) and (stores or _has(_DATABASE, said[: -len(parts)])):
            return True
    return _IDIOMS.search(" ".join(said)) is not None


def _has(pattern: re.Pattern[str], parts: Sequence[str]) -> bool:
    return any(map(pattern.fullmatch, parts))
