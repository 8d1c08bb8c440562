"""What an owner can see of their approvals, and how they change or end them."""

import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from msgspec.structs import replace

from habitus_actors.approvals.matching import joined_names_in, names_in
from habitus_actors.preferences.state import everywhere_of
from habitus_actors.storage import ledger, ledger_reports
from habitus_codecs import identity
from habitus_codecs.approvals import (
    ApprovalSettings,
    AuditRecord,
    Change,
    ChangeEntries,
    Check,
    CheckCall,
    DayCount,
    LearnedEntry,
    Resolve,
    Standing,
)
from habitus_codecs.call import Effect, Part, Work
from habitus_codecs.config import DAY, MINUTE, clamp_threshold
from habitus_codecs.descriptions import RELEASING
from habitus_codecs.errors import HabitusError

from .._gateway.client import ScopeClient
from .calls import Calls, Cwd
from .services import CallServices

# The standings that rules or a project's files can change.
_DEPENDS_ON_PROJECT = (*RELEASING, "counting", "one-more")
_KEY = re.compile(r"[0-9a-f]{64}")
_KEY_PREFIX = re.compile(r"#?([0-9a-f]{4,64})")
_CHART_DAYS = 30
_MINUTES_IN_A_DAY = DAY // MINUTE


class Controls:
    """The half of `Approvals` that is for the owner. All of it works while learning is off.

    The methods that only read are safe to cancel.
    """

    def __init__(self, client: ScopeClient, services: CallServices) -> None:
        self._client, self._gateway, self._services = client, client.gateway, services
        self._config, self._calls = client.gateway.config.approvals, Calls(client, services)

    async def why(self, tool: str, args: object, *, cwd: Cwd = None, effect: Effect | None = None) -> Check:
        """Return what `check` would say in a new session. It changes nothing, and calls no reviewer."""
        await self._client.allow("manage", "approval:why")
        message = await self._calls.imagine(tool, args, cwd, effect)
        if message.review == "missing" and self._services.host_reviews:  # The host's process has a reviewer.
            message = replace(message, review="due")
        if not await self._store_pending_writes():
            message = replace(message, doubt="a denial, revoke or pause is still being stored")
        return await self._explain(message)

    async def entries(self) -> Sequence[LearnedEntry]:
        """Return the user's entries in every workspace, newest first."""
        await self._client.allow("manage", "approval:list")
        await self._store_pending_writes()
        return await self._entries()

    async def current(self, entries: Sequence[LearnedEntry]) -> Sequence[LearnedEntry]:
        """Return these entries, each with its `standing` as the rules and its project's files make it now.

        It looks at the disk for each one, so give it only the entries that you are about to show.
        """
        await self._client.allow("manage", "approval:list")
        return [replace(entry, standing=await self._current_standing(entry)) for entry in entries]

    async def find(
        self, named: str | dict[str, object], *, tool: str = "bash", cwd: Cwd = None
    ) -> Sequence[LearnedEntry]:
        """Return every entry of this workspace that a name, a command or a tool's arguments could mean.

        That includes its entries for other branches and folders, and those made under other settings.
        The start of a key, from four characters, finds an entry in any workspace.
        """
        await self._client.allow("manage", "approval:list")
        entries = await self._entries(expired_too=True)  # The clock may be ahead, and come back.
        if not entries:
            return []
        typed = " ".join(named.strip("` ").casefold().split()) if isinstance(named, str) else ""
        prefix = _KEY_PREFIX.fullmatch(typed)
        if by_key := [entry for entry in entries if prefix and entry.key.startswith(prefix[1])]:
            return by_key
        args = {"command": named.strip("` ")} if isinstance(named, str) else named
        message = await self._calls.imagine(tool, args, cwd)
        workspaces = message.call.checkout or message.workspace, message.names.workspace
        here = [entry for entry in entries if entry.workspace in workspaces]
        return [entry for entry in here if _is_named(entry, typed) or _could_release(entry, message)]

    async def revoke(self, key: str, *more: str) -> None:
        """Delete entries, an "always ask" too, and audit that. If no key is known, it is `not-found`.

        The revoke takes effect even if this is cancelled.
        """
        await self._amend("learning-revoked", keys=(key, *more))

    async def always_allow(self, key: str) -> None:
        """Release an entry's calls without further confirmations. Pass on only what a person has said.

        If this is cancelled, it may or may not take effect.
        """
        await self._amend("always-allow", keys=(key,))

    async def always_ask(self, key: str, *more: str) -> None:
        """Ask about these entries' calls until a revoke, even where the host would not ask.

        That takes effect even if this is cancelled.
        """
        await self._amend("always-ask", keys=(key, *more))

    async def audit(self, limit: int = 100, *, settings: bool = False) -> Sequence[AuditRecord]:
        """Return what was decided and changed, newest first. The latest 1,000 records are kept, for 90 days.

        `settings` adds changes of the user's own settings, and their pauses, resumes and forgets.
        """
        await self._client.allow("manage", "approval:audit")
        limit, settings = identity.whole(limit, "limit"), identity.flag(settings, "settings")
        return await self._gateway.store(ledger_reports.Audit(self._client.user, limit, settings))

    async def prompts(self, *, utc_offset: int = 0) -> Sequence[DayCount]:
        """Return how many prompts were saved and asked on each of the last 30 days, oldest first.

        The days are those of a clock that is `utc_offset` minutes ahead of UTC.
        """
        await self._client.allow("manage", "approval:audit")
        if abs(identity.whole(utc_offset, "utc_offset", -_MINUTES_IN_A_DAY)) > _MINUTES_IN_A_DAY:
            raise HabitusError("invalid-input", "utc_offset is in minutes, and at most a day")
        now = self._gateway.now()
        today = now - (now + utc_offset * MINUTE) % DAY
        days = range(today - (_CHART_DAYS - 1) * DAY, today + 1, DAY)
        return await self._gateway.store(ledger_reports.DayCounts(self._client.user, days))

    async def settings(self) -> ApprovalSettings:
        """Return this user's switch and threshold: their own, or else the host's."""
        await self._client.allow("manage", "approval:settings")
        return await self._gateway.store(ledger_reports.Settings(self._config, self._client.user))

    async def configure(
        self, *, enabled: bool | None = None, threshold: int | None = None
    ) -> ApprovalSettings:
        """Set this user's own switch or threshold, unless the host has locked them.

        If this is cancelled, it may or may not take effect.
        """
        await self._client.allow("manage", "approval:configure")
        if self._config.locked:
            raise HabitusError("policy-denied", "the host has locked the approval settings")
        if enabled is not None:
            identity.flag(enabled, "enabled")
        if threshold is not None:
            threshold = clamp_threshold(identity.whole(threshold, "threshold", -(2**31)))
        return await self._change_settings(enabled=enabled, threshold=threshold)

    # The methods below serve the chat commands, the command line and the import of a history as well.

    async def _stop(self, stopped: bool) -> ApprovalSettings:
        """Stop learning in every running process, whatever its config, or lift that stop. Setup uses this."""
        return await self._change_settings(stopped=stopped)

    async def _change_settings(
        self, *, enabled: bool | None = None, threshold: int | None = None, stopped: bool | None = None
    ) -> ApprovalSettings:
        user, name, now = self._client.user, self._client.names.user, self._gateway.now()
        op = ledger.ChangeSettings(self._config, user, name, now, enabled, threshold, stopped)
        return await self._gateway.store(op)

    async def _last_call(self) -> AuditRecord | None:
        """Return the audit record of the call that was last answered or released in this workspace."""
        await self._client.allow("manage", "approval:audit")
        await self._store_pending_writes()
        op = ledger_reports.LastCall(self._client.user, await self._workspaces(), self._client.id)
        return await self._gateway.store(op)

    async def _workspaces(self) -> tuple[str, ...]:
        """Return the workspace that holds this one's entries, which may be a main checkout, and this one."""
        message = await self._calls.imagine("bash", {"command": "true"})
        return message.workspace, message.names.workspace

    async def _amend(
        self, change: Change, *, keys: Sequence[str] = (), call: str = "", id: str | None = None
    ) -> list[AuditRecord]:
        """Change the entries with these `keys`, or those of the audited `call`, and return what changed.

        An `id` that has been used before has no second effect, and gives the first one's records.
        """
        client, gateway = self._client, self._gateway
        keys = [identity.label(key, "key").lower() for key in keys]
        if not all(map(_KEY.fullmatch, keys)):
            raise HabitusError("not-found", "this user has no learned entry with that key")
        message = ChangeEntries(
            now=gateway.now(),
            user=client.user,
            id=gateway.digests.inside(client.user, "amend", id or secrets.token_hex(16)),
            change=change,
            keys=tuple(keys),
            call=bytes.fromhex(call),
            scopes=self._calls.scopes(),
        )
        if change == "always-allow":
            await client.allow("approve", "approval:resolve")
            return cast(list[AuditRecord], await gateway.allow(message))
        held = await client.hand_over("manage", "approval:revoke", message)
        return cast(list[AuditRecord], await gateway.outcome(held))

    async def _current_standing(self, entry: LearnedEntry) -> Standing:
        """Return the entry's standing under today's rules, and with its project's files as they are now.

        No argument is stored, so this reads the plainest call that has the entry's name. If that call says
        nothing about the entry's own calls, the stored standing is kept.
        """
        if entry.standing not in _DEPENDS_ON_PROJECT:
            return entry.standing
        lacks_reviewer = self._config.review == "required" and not self._services.host_reviews
        if lacks_reviewer and entry.standing in RELEASING:
            return "no-reviewer"

        its_scope = replace(self._client.names, workspace=entry.workspace)
        its_calls = Calls(ScopeClient(self._gateway, self._client.subject, its_scope), self._services)
        tool, args = _plainest_call(entry)
        message = await its_calls.imagine(tool, args)
        call = message.call
        if call.verdict in ("deny", "ask"):
            return "overruled"
        if len(call.parts) != 1 or not _runs_the_same(entry, call.parts[0]):
            return entry.standing

        call = replace(call, parts=(replace(call.parts[0], key=entry.key),))
        [part] = (await self._explain(replace(message, call=call))).parts
        if part.learned:
            return entry.standing if entry.standing == "always-allow" else "learned"
        return "changed" if entry.standing in RELEASING or part.count < entry.count else entry.standing

    async def _explain(self, message: CheckCall) -> Check:
        """Return the verdict that this message would get, and record nothing."""
        return await self._gateway.store(ledger.ExplainCall(message, self._config, self._gateway.rules))

    async def _always_allow_part(self, message: CheckCall, part: Part) -> bool:
        """Always allow one part of an imagined call, and return whether that took effect.

        The part is checked and answered like a real call. Nobody is making it, so no habit has a say.
        """
        assert part.key
        call = replace(message.call, key=part.key, skeleton=part.skeleton, parts=(part,), work=Work())
        await self._gateway.judge(replace(message, call=call))
        yes = Resolve(
            now=message.now,
            user=message.user,
            session=message.session,
            id=message.id,
            allowed=True,
            by="human",
            always=True,
            scopes=message.scopes,
        )
        return bool((await self._gateway.allow(yes)).always)

    async def _store_pending_writes(self) -> bool:
        """Try to store any No that waits, so that a read shows it. Return whether that succeeded."""
        with suppress(HabitusError):
            await self._gateway.settle(self._client.user, control=False)
            return True
        return False

    async def _entries(self, *, expired_too: bool = False) -> list[LearnedEntry]:
        """Read the user's entries, newest first, without asking the policy."""
        op = ledger_reports.Entries(
            config=self._config,
            owner=self._client.user,
            now=self._gateway.now(),
            everywhere=everywhere_of(self._client.id),
            scope_of=self._calls.scope_of,
            expired_too=expired_too,
        )
        return await self._gateway.store(op)


def to_revoke(found: Sequence[LearnedEntry]) -> Sequence[LearnedEntry]:
    """Return which of the entries that a name has found a revoke should delete.

    Whoever revokes a name means to tighten, so an "always ask" ends only if nothing else has that name.
    """
    return [entry for entry in found if entry.standing != "always-ask"] or found


def _plainest_call(entry: LearnedEntry) -> tuple[str, dict[str, object]]:
    """Return the tool and the arguments of the simplest call that has this entry's name."""
    if entry.kind == "reading":
        return "bash", {"command": "ls"}
    if entry.coverage is None:
        name, shown = max(names_in(entry.skeleton), key=len, default=""), []
    else:
        name, shown = entry.coverage.name, [value for label, value in entry.coverage.shown if label != "host"]
    if not entry.kind.startswith("shell"):
        return name or "edit", {}
    return entry.kind.removeprefix("shell-"), {"command": " ".join([name, *shown])}


def _runs_the_same(entry: LearnedEntry, part: Part) -> bool:
    """Return whether the part's definition and project are those that the entry's own calls would meet."""
    if part.key == entry.key:
        return True
    if entry.coverage is None or part.coverage is None or part.never:
        return False
    if "folder" in entry.coverage.only or bool(entry.runs) != bool(part.runs):
        return False
    return (entry.coverage.what, entry.coverage.name) == (part.coverage.what, part.coverage.name)


def _is_named(entry: LearnedEntry, typed: str) -> bool:
    """Return whether the typed words are the entry's skeleton, one of its names, or a value that it shows."""
    skeleton = entry.skeleton.casefold()
    without_digest = skeleton.partition(" #")[0]
    shown = [value.casefold() for _, value in entry.coverage.shown] if entry.coverage else []
    return bool(typed) and typed in (skeleton, without_digest, *names_in(skeleton), *shown)


def _could_release(entry: LearnedEntry, message: CheckCall) -> bool:
    """Return whether the entry is this call's, or has its name and differs only in what was not typed."""
    call = message.call
    if entry.key in message.keys or (entry.reader != message.reader and entry.skeleton in call.broader):
        return True
    if names_in(entry.skeleton).isdisjoint(name.casefold() for name in call.names):
        return False
    if not entry.coverage or entry.reader != message.reader or not all(part.key for part in call.parts):
        return True  # The keys cannot be compared, so the name must do.
    shown = [part.coverage.shown for part in call.parts if part.coverage and part.coverage.shown]
    is_respelled = entry.coverage.shown in shown  # Such as the same push with `-u`.
    return is_respelled or bool(entry.coverage.only or joined_names_in(entry.skeleton))
