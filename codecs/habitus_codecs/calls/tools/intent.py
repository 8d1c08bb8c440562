"""What a tool's call is for, going by its host's word, its name and the arguments that choose an action.

The lists of danger hold in every mode. Under wide signatures a call must also be known to be harmless. A
host that states the tool's effect overrules both.
"""

import re
from collections.abc import Iterator, Mapping

from ...call import Effect
from ...config import ApprovalConfig, Category
from ..records.effects import Effects, categorised, refused
from ..records.refusals import Refusal
from .arguments import leaves, snake
from .naming import dangers_of, is_harmless, is_harmless_action, names_lock, only_looks, words_of
from .table import PATCHERS, SHELLS, rows_of
from .vocabulary import Danger

MAX_ACTION = 256

_BY_NAME: dict[Danger, Refusal] = {
    "deletes": Refusal.TOOL_DELETES,
    "security": Refusal.TOOL_SECURITY,
    "sends": Refusal.TOOL_SENDS,
    "pays": Refusal.TOOL_PAYS,
    "unlocks": Refusal.TOOL_UNLOCKS,
    "runs-code": Refusal.PRIVILEGE,
    "plugin": Refusal.LOADS_PLUGIN,
}
_BY_ARGUMENT: dict[Danger, Refusal] = {
    "deletes": Refusal.ACTION_DELETES,
    "sends": Refusal.ACTION_SENDS,
    "pays": Refusal.ACTION_PAYS,
    "unlocks": Refusal.ACTION_UNLOCKS,
}

# These match a tool's name in snake case.
_OUR_TOOLS = re.compile(r"preference_(?:review|activate|rollback)$|(?:^|_)habitus_")
_EDITS_FILES = re.compile(
    r"^(?:multi_?|notebook_?)?edit$|^write$|(?:^|_)(?:(?:write|edit|create|move)_file|apply_patch|str_replace)(?:_|$)"
)
_READS_FILES = re.compile(
    r"^(?:read|view|grep|glob|ls|(?:read|view|search)_files?|list_(?:files|dir|directory))$"
)
_SWITCHES = frozenset({"turn", "toggle", "switch", "set", "open", "control", "activate"})

# These match an argument's name in snake case.
_ACTION = re.compile(
    r"(?:sub_?)?(?:actions?|operations?|op|(?:http_)?method|verb|command|cmd)(?:_name|_type)?"
)
_ACTION_OF_A_CHANGE = re.compile(r"\w+_(?:action|operation|command)|(?:service|intent|tool)(?:_name|_slug)?")
_NEW_STATE = re.compile(r"(?:\w+_)?(?:state|status|mode|type|response|labels?|label_ids|destination|mailbox)")
_DEVICE = re.compile(
    r"(?:device|entity|entities|accessory|target|domain|scene)s?(?:_ids?|_name|_class|_type)?"
)
_RECIPIENTS = re.compile(r"(?:\w+_)?(?:attendee|invitee|guest|recipient|participant)s?(?:_\w+)?|b?cc")
_STATEMENT = re.compile(r"(?:\w+_)?(?:sql|query|statement)s?")

_SQL_DELETES = re.compile(r"\b(?:delete\s+from|drop\s+(?:table|database|schema|index|view)|truncate)\b", re.I)
_SQL_WRITES = re.compile(
    r"\b(?:(?:insert|replace|merge)\s+into|update\s+\S+\s+set|(?:alter|create)\s+(?:table|user|role))\b"
    r"|^\s*(?:mutation|grant|call|exec)\b",
    re.I,
)
_DELETES_FILE = re.compile(r"^[ \t]*\*\*\* Delete File:|^\+\+\+ /dev/null", re.MULTILINE)


def file_category(tool: str) -> Category:
    """Whether the name is that of a tool that reads or edits files."""
    name = "_".join(words_of(tool))
    return (
        "file-edit" if _EDITS_FILES.search(name) else "read-only" if _READS_FILES.search(name) else "unknown"
    )


def read_intent(
    tool: str, args: Mapping[str, object], effect: Effect | None, config: ApprovalConfig, *, declared: bool
) -> Effects:
    """A tool that the host `declared` by name need not have a name that is known to be harmless."""
    if _OUR_TOOLS.search("_".join(words_of(tool))):
        return categorised("harness-internal")
    values = [(snake(key), value) for key, value in leaves("", args)]
    actions = _actions(tool, values)
    refusals = {_BY_NAME[danger] for danger in dangers_of(tool)}
    refusals.update(
        _BY_ARGUMENT[each] for each in _dangers(tool, args, values, actions) if each in _BY_ARGUMENT
    )
    if effect in ("read-only", "repeatable"):
        # The host's word lets the tool be learned. It does not get past a category that is denied.
        refusals = {
            each
            for each in refusals
            if each.category and config.categories.get(each.category) in ("deny", "ask")
        }
    elif config.signatures == "wide" and not _is_known_harmless(tool, values, actions, declared):
        refusals.add(Refusal.TOOL_UNKNOWN)
    if any(refusal.category for refusal in refusals):
        return refused(*refusals)
    category = file_category(tool)
    return refused(*refusals) + categorised("read-only" if effect == "read-only" else category)


def _actions(tool: str, values: list[tuple[str, object]]) -> set[str]:
    """The values that choose what the tool does. A tool that only looks may look at a `service`."""
    if tool.lower() in PATCHERS:
        return set()
    changes = not only_looks(tool)
    return {
        str(value)[:MAX_ACTION]
        for key, value in values
        if value not in (None, "")
        if _ACTION.fullmatch(key) or (changes and _ACTION_OF_A_CHANGE.fullmatch(key))
    }


def _is_known_harmless(
    tool: str, values: list[tuple[str, object]], actions: set[str], declared: bool
) -> bool:
    if any(_STATEMENT.fullmatch(key) and _SQL_WRITES.search(str(value)) for key, value in values):
        return False
    rows = [] if tool.lower() in SHELLS else rows_of(tool)
    usual_actions = {command for row in rows for command in row.commands}
    is_known = declared or bool(rows) or file_category(tool) != "unknown" or is_harmless(tool)
    # A declared tool's object is taken to be harmless, like its name.
    thing = "item" if declared else tool
    unusual = actions - usual_actions
    return is_known and all(is_harmless_action(each, thing) and not dangers_of(each) for each in unusual)


def _dangers(
    tool: str, args: Mapping[str, object], values: list[tuple[str, object]], actions: set[str]
) -> Iterator[Danger]:
    for action in actions:
        yield from dangers_of(action)
    changes = not (only_looks(tool) and all(map(only_looks, actions)))
    words = {word for name in (tool, *actions) for word in words_of(name)}
    for key, value in values:
        yield from _dangers_of_any_tool(key, value)
        if changes:
            yield from _dangers_of_a_change(key, value, switches=bool(words & _SWITCHES))
    if changes and not words & {"draft", "drafts"} and _has_recipients(args):
        yield "sends"


def _dangers_of_any_tool(key: str, value: object) -> Iterator[Danger]:
    if value and str(value)[:8].lower() not in ("false", "none", "no", "never"):
        # Read as the object of "get", `include_deleted` is harmless, and `delete_after` is not.
        yield from dangers_of(f"get_{key}")
    if not isinstance(value, str):
        return
    if key in ("method", "http_method") and value.lower() in ("put", "patch"):
        yield "sends"
    if _STATEMENT.fullmatch(key) and _SQL_DELETES.search(value):
        yield "deletes"
    if key in ("input", "patch", "patch_text", "command", "diff") and _DELETES_FILE.search(value):
        yield "deletes"


def _dangers_of_a_change(key: str, value: object, *, switches: bool) -> Iterator[Danger]:
    if value is True:
        yield from dangers_of(key)
    if key in ("lock", "locked", "armed") and value is not None:
        yield "unlocks"
    if not isinstance(value, str):
        return
    if _NEW_STATE.fullmatch(key):
        yield from dangers_of(value[:MAX_ACTION])
    # A task may be named after a door. Only a tool that switches things takes a device by its `name`.
    if (_DEVICE.fullmatch(key) or (switches and key in ("name", "id"))) and names_lock(value[:MAX_ACTION]):
        yield "unlocks"


def _has_recipients(value: object) -> bool:
    """An event with guests sends them an invitation."""
    if isinstance(value, list | tuple):
        return any(map(_has_recipients, value))
    return isinstance(value, dict) and any(
        (item and _RECIPIENTS.fullmatch(snake(key)))
        or (key == "to" and "@" in str(item))
        or _has_recipients(item)
        for key, item in value.items()
    )
