"""What a tool's call is for, going by its host's word, its name and the arguments that choose an action.

A call is learned only if it is known to be harmless, since no list of dangers is ever complete. The lists
of danger are a second guard, and give the owner a better reason. A host that states the tool's effect
overrules both.
"""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from ...call import Effect
from ...config import ApprovalConfig, Category
from ..records.effects import Effects, categorised, refused
from ..records.refusals import Refusal
from .arguments import key_name, leaves
from .naming import dangers_of, is_harmless, is_harmless_action, names_lock, only_looks, snake_case, words_of
from .table import PATCHERS, SHELLS, rows_of
from .vocabulary import Danger

MAX_ACTION = 256  # Only so many characters of a value are read as an action's or a device's name.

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
# A tool that has one of these words in its name or action switches devices.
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

# These match an argument's value.
_SQL_DELETES = re.compile(r"\b(?:delete\s+from|drop\s+(?:table|database|schema|index|view)|truncate)\b", re.I)
_SQL_WRITES = re.compile(
    r"\b(?:(?:insert|replace|merge)\s+into|update\s+\S+\s+set|(?:alter|create)\s+(?:table|user|role))\b"
    r"|^\s*(?:mutation|grant|call|exec)\b",
    re.I,
)
_DELETES_FILE = re.compile(r"^[ \t]*\*\*\* Delete File:|^\+\+\+ /dev/null", re.MULTILINE)


class _ToolCall(Struct, frozen=True):
    """A call, with its arguments laid out for the rules below.

    Attributes:
        values: Every value that is no list or object, with the nearest key above it in snake case.
        actions: The values that choose what the tool does, such as "delete" in `action="delete"`.
    """

    tool: str
    args: Mapping[str, object]
    values: list[tuple[str, object]]
    actions: set[str]


def file_category(tool: str) -> Category:
    """Return "file-edit" or "read-only" for a name such as a file tool has, and otherwise "unknown"."""
    name = snake_case(tool)
    if _EDITS_FILES.search(name):
        return "file-edit"
    return "read-only" if _READS_FILES.search(name) else "unknown"


def read_intent(
    tool: str, args: Mapping[str, object], effect: Effect | None, config: ApprovalConfig, *, declared: bool
) -> Effects:
    """Return a call's category, and the refusals that its name and its action arguments earn.

    A tool that the host has `declared` by name need not have a name that is known to be harmless.
    """
    if _OUR_TOOLS.search(snake_case(tool)):
        return categorised("harness-internal")
    values = [(key_name(key), value) for key, value in leaves("", args)]
    call = _ToolCall(tool, args, values, _actions(tool, values))
    refusals = {_BY_NAME[danger] for danger in dangers_of(tool)}
    refusals |= {_BY_ARGUMENT[danger] for danger in _dangers_in_arguments(call) if danger in _BY_ARGUMENT}
    if effect in ("read-only", "repeatable"):
        # The host's word lets the tool be learned, but does not get it past a rule for its category.
        refusals = {refusal for refusal in refusals if _has_category_rule(refusal, config)}
    elif not _is_known_harmless(call, declared=declared):
        refusals.add(Refusal.TOOL_UNKNOWN)
    if any(refusal.category for refusal in refusals):
        return refused(*refusals)  # The refusal brings the call's category with it.
    return refused(*refusals) + categorised("read-only" if effect == "read-only" else file_category(tool))


def _has_category_rule(refusal: Refusal, config: ApprovalConfig) -> bool:
    """Whether the settings deny the refusal's category, or always ask about it."""
    return refusal.category is not None and config.categories.get(refusal.category) in ("deny", "ask")


def _actions(tool: str, values: list[tuple[str, object]]) -> set[str]:
    """Return the values that choose what the tool does.

    An argument such as `service` chooses an action only in a tool that changes something. In
    `get_logs(service="payments")` it says what is looked at.
    """
    if tool.lower() in PATCHERS:  # Their `command` argument holds the patch.
        return set()
    may_change = not only_looks(tool)
    return {
        str(value)[:MAX_ACTION]
        for key, value in values
        if value not in (None, "")
        if _ACTION.fullmatch(key) or (may_change and _ACTION_OF_A_CHANGE.fullmatch(key))
    }


def _is_known_harmless(call: _ToolCall, *, declared: bool) -> bool:
    """Whether the tool's name and each of its actions are known to be harmless, and no SQL in it writes."""
    if any(_STATEMENT.fullmatch(key) and _SQL_WRITES.search(str(value)) for key, value in call.values):
        return False
    tool = call.tool
    # A shell comes here only if its lines are not being read, and then it may run anything.
    rows = [] if tool.lower() in SHELLS else rows_of(tool)
    if not (declared or rows or file_category(tool) != "unknown" or is_harmless(tool)):
        return False
    usual_actions = {command for row in rows for command in row.commands}
    # A declared tool is taken to act on a harmless thing, for which "item" stands.
    acts_on = "item" if declared else tool
    return all(
        is_harmless_action(action, acts_on) and not dangers_of(action)
        for action in call.actions - usual_actions
    )


def _dangers_in_arguments(call: _ToolCall) -> Iterator[Danger]:
    """Yield each danger that the call's arguments show, whatever its tool is called."""
    for action in call.actions:
        yield from dangers_of(action)
    for key, value in call.values:
        yield from _dangers_of_any_tool(key, value)
    names = (call.tool, *call.actions)
    if all(map(only_looks, names)):
        return
    words = {word for name in names for word in words_of(name)}
    for key, value in call.values:
        yield from _dangers_of_a_change(key, value, switches_devices=bool(words & _SWITCHES))
    is_draft = bool(words & {"draft", "drafts"})
    if not is_draft and _has_recipients(call.args):
        yield "sends"  # An event with guests, for one, sends them an invitation.


def _dangers_of_any_tool(key: str, value: object) -> Iterator[Danger]:
    """Yield the dangers that one argument shows even in a tool that claims only to look."""
    is_switched_on = value and str(value)[:8].lower() not in ("false", "none", "no", "never")
    if is_switched_on:
        # Read as the object of "get", `include_deleted` is harmless, and `delete_after` is not.
        yield from dangers_of(f"get_{key}")
    if not isinstance(value, str):
        return
    # POST and DELETE are dangerous as actions already. These two are harmless verbs anywhere but in HTTP.
    if key in ("method", "http_method") and value.lower() in ("put", "patch"):
        yield "sends"
    if _STATEMENT.fullmatch(key) and _SQL_DELETES.search(value):
        yield "deletes"
    if key in ("input", "patch", "patch_text", "command", "diff") and _DELETES_FILE.search(value):
        yield "deletes"


def _dangers_of_a_change(key: str, value: object, *, switches_devices: bool) -> Iterator[Danger]:
    """Yield the dangers that one argument shows in a tool that may change something.

    `status="cancelled"` deletes in `update_event`, though in `list_events` it would only be a filter.
    """
    if value is True:
        yield from dangers_of(key)
    if key in ("lock", "locked", "armed") and value is not None:
        yield "unlocks"
    if not isinstance(value, str):
        return
    if _NEW_STATE.fullmatch(key):
        yield from dangers_of(value[:MAX_ACTION])
    # A task may be named after a door, so `name` is a device's only in a tool that switches devices.
    is_device = _DEVICE.fullmatch(key) or (switches_devices and key in ("name", "id"))
    if is_device and names_lock(value[:MAX_ACTION]):
        yield "unlocks"


def _has_recipients(value: object) -> bool:
    """Whether an argument at any depth lists guests or recipients, or is a `to` with a mail address."""
    if isinstance(value, list | tuple):
        return any(map(_has_recipients, value))
    if not isinstance(value, dict):
        return False
    return any(_lists_recipients(key, item) or _has_recipients(item) for key, item in value.items())


def _lists_recipients(key: str, value: object) -> bool:
    """Whether this one argument names people who would be sent something."""
    if key == "to":
        return "@" in str(value)
    return bool(value and _RECIPIENTS.fullmatch(key_name(key)))
