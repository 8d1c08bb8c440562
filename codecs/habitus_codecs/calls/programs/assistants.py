"""Coding agents, and the tools with which they keep track of their work and of each other."""

from ...config import Category
from ..records.program import Globals, Hazard, Program, Role, Sort, Verb, Wrapper, quiet


class LooksUp(Verb, frozen=True, kw_only=True):
    """A verb that only shows the tool's own records. Its operands pick some of them."""

    category: Category | None = "read-only"
    sort: Sort = "call"
    operands: tuple[Role, ...] = ("text",)


PROGRAMS = (
    Program(
        names="claude codex gemini dsh",
        hazards=(
            Hazard("dynamic-plugin", "mcp add, plugin add, extensions add"),
            Hazard("dynamic-plugin", "mcp install, plugin install, extensions install"),
        ),
    ),
    # Beads is an issue tracker that lives in the project.
    Program(
        names="bd",
        globals=Globals(inert="--readonly --json"),
        verbs=(
            LooksUp(
                names="show, list, search, ready, blocked, count, children, where, dep tree",
                flags=quiet("--json --long --short --all --reverse --flat --readonly")
                | quiet("--status --type --priority --assignee --label --parent --sort", takes="text")
                | quiet("--limit", takes="count"),
            ),
        ),
    ),
    # workmux runs an agent in each worktree. A terminal may show anything, so the one to capture is pinned.
    Program(
        names="workmux",
        verbs=(
            LooksUp(names="status, list, path", flags=quiet("--json --git")),
            LooksUp(
                names="wait",
                flags=quiet("--any") | quiet("--status", takes="text") | quiet("--timeout", takes="count"),
            ),
            LooksUp(names="capture", operands=("word",), flags=quiet("-n/--lines", takes="count")),
        ),
        hazards=(Hazard("delete", "remove, rm, merge"),),
        wrappers=(Wrapper("launcher", "run", operands=1),),
    ),
)
