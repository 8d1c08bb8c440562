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
    """Reads calls as the runtime does, and then marks them with what the log has changed so far."""

    def __init__(self, services: CallServices) -> None:
        vars(self).update(vars(services))
        self.branch = ""  # that of the call that is read next
        self.last: Call | None = None
        self._edits: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by workspace, and file name

    def edited(self, workspace: str, files: str) -> None:
        self._edits[workspace].update(os.path.basename(file) for file in files.split() or [""])

    async def read(self, tool: str, args: object, **where: Any) -> Call:
        call, edits = await super().read(tool, args, **where), self._edits[where["workspace"]]
        command = str(args.get("command", "")) if isinstance(args, dict) else ""
        self.last = replace(call, parts=tuple([self._marked(part, command, edits) for part in call.parts]))
        return self.last

    def _marked(self, part: Part, command: str, edits: Counter[str]) -> Part:
        if part.state:
            part = replace(part, state=f"{part.state} {self.branch} {edits.total()}")
        if part.runs:
            defining = [name for name in edits if name and (_TASK_FILE.fullmatch(name) or name in command)]
            is_script = part.coverage is not None and part.coverage.what == "task"
            changes = sum(edits[name] for name in defining if is_script or _TASK_FILE.fullmatch(name))
            part = replace(part, runs=f"{part.runs} {changes}")
        if part.key and self.branch and part.coverage and "branch" in part.coverage.only:
            part = replace(part, key=hashlib.sha256(f"{part.key} {self.branch}".encode()).hexdigest())
        return part
