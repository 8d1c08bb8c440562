"""Lets a log's own edits and branches stand in for the project's past, which the disk no longer shows."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from typing import Any

from msgspec.structs import replace

from habitus_codecs.call import Call, Part

from .._approvals.services import CallServices

_TASK_FILE = re.compile(r"(gnu)?makefile|justfile|package\.json|taskfile\.ya?ml|\.?mise\.toml", re.IGNORECASE)


class ReplayServices(CallServices):
    """Takes the place of an app's `CallServices` while a log is played.

    A learned call is asked about again when the project changes, and the reader finds changes on the disk.
    In a replay the disk stands still. So each call that is read is marked with the log's own branch, and
    with how often the log has edited the files that the call depends on.

    Attributes:
        last_call: The current step's call, once it has been read.
    """

    def __init__(self, services: CallServices) -> None:
        vars(self).update(vars(services))  # the same config, secret and reader
        self.last_call: Call | None = None
        self._branch = ""
        self._edits: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by workspace, then by file name

    def begin_step(self, branch: str) -> None:
        """Prepare for the log's next call, which was made on `branch`."""
        self._branch, self.last_call = branch, None

    def note_edit(self, workspace: str, files: str) -> None:
        """Count an edit of each of these paths, which spaces separate. With none, an unknown file counts."""
        self._edits[workspace].update(os.path.basename(file) for file in files.split() or [""])

    async def read(self, tool: str, args: object, **where: Any) -> Call:
        """Read the current step's call. A step has one call, so it is read only once."""
        if self.last_call is None:
            call = await super().read(tool, args, **where)
            command = str(args.get("command", "")) if isinstance(args, dict) else ""
            edits = self._edits[where["workspace"]]
            parts = [self._marked(part, command, edits) for part in call.parts]
            self.last_call = replace(call, parts=tuple(parts))
        return self.last_call

    def _marked(self, part: Part, command: str, edits: Counter[str]) -> Part:
        """Return the part, with each digest changed wherever the real project's would have changed."""
        if part.state:  # it depends on the whole working tree
            part = replace(part, state=f"{part.state} {self._branch} {edits.total()}")
        if part.runs:  # it depends on the files that define its task
            part = replace(part, runs=f"{part.runs} {_edits_of_task(part, command, edits)}")
        if part.key and self._branch and part.coverage and "branch" in part.coverage.only:
            part = replace(part, key=hashlib.sha256(f"{part.key} {self._branch}".encode()).hexdigest())
        return part


def _edits_of_task(part: Part, command: str, edits: Counter[str]) -> int:
    """Count the edits of task files such as a Makefile, and of any script that the command names."""
    is_script = part.coverage is not None and part.coverage.what == "task"
    return sum(
        count
        for name, count in edits.items()
        if _TASK_FILE.fullmatch(name) or (is_script and name and name in command)
    )
