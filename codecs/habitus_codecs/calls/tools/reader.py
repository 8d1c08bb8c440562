"""Choose how a tool's call is read."""

from collections.abc import Mapping
from typing import cast

from msgspec.structs import replace

from ...call import Effect
from ...config import ApprovalConfig
from ..disk import Disk
from ..records.effects import Access, refused
from ..records.refusals import Refusal
from ..records.signature import Broad, Draft, is_plain
from .arguments import leaves, refusal_of, salvaged
from .declarations import Declarations, Declared
from .general import read_general
from .intent import file_category, read_intent
from .lookup import read_lookup
from .table import rows_of
from .usual import FETCH, read_fetch, read_files, row_for

MAX_TOOL_NAME = 256

# What a tool of each category is taken to do with its paths. Any other tool may "use" them in any way.
_ACCESS: dict[str, Access] = {"read-only": "read", "file-edit": "write"}


class ToolReader:
    """Reads every call that is not a shell line, under one configuration."""

    def __init__(self, config: ApprovalConfig) -> None:
        self._config = config
        self.declarations = Declarations(config.tools)

    def read(self, tool: str, args: object, *, disk: Disk, cwd: str, effect: Effect | None = None) -> Draft:
        """Return the draft of a call. `args` may be anything: what is wrong with it becomes a refusal."""
        flaw = refusal_of(args) if 0 < len(tool) <= MAX_TOOL_NAME else Refusal.NO_TOOL_NAME
        if flaw:
            draft = self._read_any(tool[:MAX_TOOL_NAME], salvaged(args), disk, cwd, effect)
            return replace(draft, effects=draft.effects + refused(flaw))
        given = cast(dict[str, object], args)
        # Reading values takes time too, so many of them or a long one is no work for the event loop.
        disk.work(sum(2 + len(str(value)) // 128 for _, value in leaves("", given)))
        return self._read_usual(tool, given, disk, cwd) or self._read_any(tool, given, disk, cwd, effect)

    def broader(self, tool: str) -> frozenset[Broad]:
        """Return the project-wide entries that this tool's calls could use, but for these settings."""
        does, is_declared = {row.does for row in rows_of(tool)}, bool(self.declarations.of(tool).roles)
        found: set[Broad] = set()
        if does & {"edit", "patch"} and (is_declared or not self._config.editing):
            found.add("editing")
        if does & {"read", "list", "search"} and is_declared:
            found.add("reading")
        return frozenset(found)

    def _read_usual(self, tool: str, args: Mapping[str, object], disk: Disk, cwd: str) -> Draft | None:
        """Read a call to a file or fetch tool of `table.py`, or return None to have it read as any tool.

        It is None if no row fits the arguments, the host declared the tool, or the settings leave it out.
        """
        given = {name: value for name, value in args.items() if value is not None}
        row = row_for(tool, given)
        if row is None or row.does in ("shell", "type") or self.declarations.of(tool).roles:
            return None
        is_wide = self._config.signatures == "wide"
        if row.does == "fetch":
            return read_fetch(given, disk, cwd) if is_wide else None
        if row.does in ("edit", "patch"):
            return read_files(tool, row, given, disk, cwd) if self._config.editing else None
        draft = read_files(tool, row, given, disk, cwd)
        if draft is None or is_wide:
            return draft
        # Narrow signatures have the same guards, and pin every value as they do for any tool.
        exact = read_general(tool, args, Declared(), "read", disk, cwd)
        return replace(draft, signature=exact.signature, coverage=exact.coverage)

    def _read_any(
        self, tool: str, args: Mapping[str, object], disk: Disk, cwd: str, effect: Effect | None
    ) -> Draft:
        """Read a call by its tool's name, its stated effect and its declarations."""
        declared = self.declarations.of(tool)
        intent = read_intent(tool, args, effect, self._config, declared=declared.by_name)
        if args.get("chars") and any(row.does == "type" for row in rows_of(tool)):
            # Next time, the same keystrokes may go to another program.
            intent += refused(Refusal.TYPES_INTO_PROGRAM)
        access = _ACCESS.get(file_category(tool), "use")
        if effect == "read-only" and access != "write":
            draft = read_lookup(tool, args, declared, disk, cwd)
        else:
            draft = read_general(tool, args, declared, access, disk, cwd)
        return replace(draft, effects=intent + draft.effects)


def names(tool: str) -> tuple[str, ...]:
    """Return the words with which a skeleton of this tool may begin. A denial finds its entries by them."""
    own = (tool,) if is_plain(tool) else ()
    is_fetch = any(row.does == "fetch" for row in rows_of(tool))
    return tuple(dict.fromkeys((*own, FETCH))) if is_fetch else own
