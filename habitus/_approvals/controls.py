"""What an owner can see of their approvals, and how they change or end them."""

import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from msgspec.structs import replace

from habitus_actors.approvals.kin import names_in, names_joined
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
from .calls import Asked, Calls, Cwd
from .services import CallServices

_ALIVE = (*RELEASING, "counting", "one-more")
_KEY = re.compile(r"[0-9a-f]{64}")
_KEY_PREFIX = re.compile(r"#?([0-9a-f]{4,64})")


class Controls:
    """The half of `Approvals` that is for the owner. All of it works while learning is off."""

    def __init__(self, client: ScopeClient, services: CallServices) -> None:
        self._client, self._gateway, self._services = client, client.gateway, services
        self._config, self._calls = client.gateway.config.approvals, Calls(client, services)

    async def why(self, tool: str, args: object, *, cwd: Cwd = None, effect: Effect | None = None) -> Check:
        """What `check` would say in a new session. It changes nothing, and calls no reviewer."""
        await self._client.allow("manage", "approval:why")
        message = await self._imagine(tool, args, cwd, effect)
        if message.review == "missing" and self._services.host_reviews:  # in the host's process
            message = replace(message, review="due")
        if not await self._settled():
            message = replace(message, doubt="a denial, revoke or pause is still being stored")
        return await self._explain(message)

    async def entries(self) -> Sequence[LearnedEntry]:
        """The user's entries in every workspace, newest first."""
        await self._client.allow("manage", "approval:list")
        await self._settled()
        return await self._entries()

    async def current(self, entries: Sequence[LearnedEntry]) -> Sequence[LearnedEntry]:
        """These entries, each with its `standing` as the rules and its project's files make it now.

        It looks at the disk for each one, so give it those that you are about to show.
        """
        await self._client.allow("manage", "approval:list")
        return [replace(e, standing=await self._standing(e)) if e.standing in _ALIVE else e for e in entries]

    async def find(
        self, named: str | dict[str, object], *, tool: str = "bash", cwd: Cwd = None
    ) -> Sequence[LearnedEntry]:
        """Every entry of this workspace that a name, a command or a tool's arguments could mean.

        That includes its entries for other branches and folders, and those made under other settings.
        The start of a key, from four characters, finds an entry in any workspace.
        """
        await self._client.allow("manage", "approval:list")
        entries = await self._entries(expired_too=True)  # the clock may be ahead, and come back
        typed = " ".join(named.strip("` ").casefold().split()) if isinstance(named, str) else ""
        prefix = _KEY_PREFIX.fullmatch(typed)
        if not entries or (keyed := [e for e in entries if prefix and e.key.startswith(prefix[1])]):
            return entries and keyed
        args = {"command": named.strip("` ")} if isinstance(named, str) else named
        m = await self._imagine(tool, args, cwd)
        here = [
            entry
            for entry in entries
            if entry.workspace in (m.call.checkout or m.workspace, m.names.workspace)
        ]
        return [entry for entry in here if _is_named(entry, typed) or _could_release(entry, m)]

    async def revoke(self, key: str, *more: str) -> None:
        """Delete entries, an "always ask" too, and audit that. If no key is known, it is `not-found`."""
        await self._amend("learning-revoked", keys=(key, *more))

    async def always_allow(self, key: str) -> None:
        """The owner's own word for an entry. Pass on only what a person has said."""
        await self._amend("always-allow", keys=(key,))

    async def always_ask(self, key: str, *more: str) -> None:
        """From now on an entry's calls are asked about, even where the host would not ask, until a revoke."""
        await self._amend("always-ask", keys=(key, *more))

    async def audit(self, limit: int = 100, *, settings: bool = False) -> Sequence[AuditRecord]:
        """Newest first. The latest 1,000 are kept, for 90 days.

        `settings` adds changes of the user's own settings, and their pauses, resumes and forgets.
        """
        await self._client.allow("manage", "approval:audit")
        limit, settings = identity.whole(limit, "limit"), identity.flag(settings, "settings")
        return await self._gateway.store(ledger_reports.Audit(self._client.user, limit, settings))

    async def prompts(self, *, utc_offset: int = 0) -> Sequence[DayCount]:
        """How many prompts were saved and asked on each of the last 30 days, oldest first.

        The days are those of a clock that is `utc_offset` minutes ahead of UTC.
        """
        await self._client.allow("manage", "approval:audit")
        if abs(identity.whole(utc_offset, "utc_offset", -1440)) > 1440:
            raise HabitusError("invalid-input", "utc_offset is in minutes, and at most a day")
        now = self._gateway.now()
        today = now - (now + utc_offset * MINUTE) % DAY
        days = range(today - 29 * DAY, today + 1, DAY)
        return await self._gateway.store(ledger_reports.DayCounts(self._client.user, days))

    async def settings(self) -> ApprovalSettings:
        """This user's switch and threshold: their own, or else the host's."""
        await self._client.allow("manage", "approval:settings")
        return await self._gateway.store(ledger_reports.Settings(self._config, self._client.user))

    async def configure(
        self, *, enabled: bool | None = None, threshold: int | None = None
    ) -> ApprovalSettings:
        """Set this user's own switch or threshold, unless the host has locked them."""
        await self._client.allow("manage", "approval:configure")
        if self._config.locked:
            raise HabitusError("policy-denied", "the host has locked the approval settings")
        if enabled is not None:
            identity.flag(enabled, "enabled")
        if threshold is not None:
            threshold = clamp_threshold(identity.whole(threshold, "threshold", -(2**31)))
        return await self._gateway.store(replace(self._choosing(), enabled=enabled, threshold=threshold))

    async def _stop(self, stopped: bool) -> ApprovalSettings:
        """For whoever sets up the host: stop learning in every running process, whatever its config."""
        return await self._gateway.store(replace(self._choosing(), stopped=stopped))

    async def _last_call(self) -> AuditRecord | None:
        await self._client.allow("manage", "approval:audit")
        await self._settled()
        return await self._gateway.store(
            ledger_reports.LastCall(self._client.user, await self._workspaces(), self._client.id)
        )

    async def _workspaces(self) -> tuple[str, ...]:
        """This one, and the main checkout whose entries it may share."""
        m = await self._imagine("bash", {"command": "true"}, None)
        return m.workspace, m.names.workspace

    async def _amend(
        self, change: Change, *, keys: Sequence[str] = (), call: str = "", id: str | None = None
    ) -> list[AuditRecord]:
        """An `id` that has been used has no second effect, and gives the first one's records."""
        client, gateway = self._client, self._gateway
        keys = [identity.label(key, "key").lower() for key in keys]
        if not all(map(_KEY.fullmatch, keys)):
            raise HabitusError("not-found", "this user has no learned entry with that key")
        receipt = gateway.digests.inside(client.user, "amend", id or secrets.token_hex(16))
        m = ChangeEntries(
            gateway.now(),
            client.user,
            receipt,
            change,
            tuple(keys),
            bytes.fromhex(call),
            self._calls.scopes(),
        )
        if change == "always-allow":
            await client.allow("approve", "approval:resolve")
            return cast(list[AuditRecord], await gateway.allow(m))
        return cast(
            list[AuditRecord], await gateway.outcome(await client.hand_over("manage", "approval:revoke", m))
        )

    async def _standing(self, entry: LearnedEntry) -> Standing:
        """No argument is stored, so this imagines the plainest call that has the entry's name."""
        if (
            entry.standing in RELEASING
            and self._config.review == "required"
            and not self._services.host_reviews
        ):
            return "no-reviewer"
        there = ScopeClient(
            self._gateway, self._client.subject, replace(self._client.names, workspace=entry.workspace)
        )
        m = await Controls(there, self._services)._imagine(*_plainest_call(entry), None)
        if m.call.verdict in ("deny", "ask"):
            return "overruled"
        if len(m.call.parts) != 1 or not _runs_the_same(entry, part := m.call.parts[0]):
            return entry.standing
        m = replace(m, call=replace(m.call, parts=(replace(part, key=entry.key),)))
        [now] = (await self._explain(m)).parts
        if now.learned:
            return entry.standing if entry.standing == "always-allow" else "learned"
        return "changed" if entry.standing in RELEASING or now.count < entry.count else entry.standing

    async def _explain(self, m: CheckCall) -> Check:
        return await self._gateway.store(ledger.Explaining(self._config, self._gateway.rules, m))

    async def _always_allow_part(self, m: CheckCall, part: Part) -> bool:
        """The owner's word for one part of a call that nobody is making now, so no habit has a say in it."""
        assert part.key
        call = replace(m.call, key=part.key, skeleton=part.skeleton, parts=(part,), work=Work())
        await self._gateway.judge(replace(m, call=call))
        yes = Resolve(m.now, m.user, m.session, m.id, True, "human", always=True, scopes=m.scopes)
        return bool((await self._gateway.allow(yes)).always)

    def _choosing(self) -> ledger.Choosing:
        return ledger.Choosing(self._config, self._client.user, self._client.names.user, self._gateway.now())

    async def _imagine(self, tool: str, args: object, cwd: Cwd, effect: Effect | None = None) -> CheckCall:
        """The message for a call that nobody has made."""
        fresh = secrets.token_hex(16)
        return await self._calls.message(Asked(tool, args, fresh, fresh, cwd, effect=effect))

    async def _settled(self) -> bool:
        """Try to store any No that waits, so that a read shows it."""
        with suppress(HabitusError):
            await self._gateway.settle(self._client.user, control=False)
            return True
        return False

    async def _entries(self, *, expired_too: bool = False) -> list[LearnedEntry]:
        client = self._client
        scopes = everywhere_of(client.id), self._calls.scope_of
        return await self._gateway.store(
            ledger_reports.Entries(self._config, client.user, self._gateway.now(), *scopes, expired_too)
        )


def to_revoke(found: Sequence[LearnedEntry]) -> Sequence[LearnedEntry]:
    """Whoever revokes a name means to tighten, so an "always ask" ends only if nothing else has that name."""
    return [entry for entry in found if entry.standing != "always-ask"] or found


def _plainest_call(entry: LearnedEntry) -> tuple[str, dict[str, object]]:
    if entry.kind == "reading":
        return "bash", {"command": "ls"}
    if entry.coverage is None:
        name = max(names_in(entry.skeleton), key=len, default="")
    else:
        name = entry.coverage.name
    if not entry.kind.startswith("shell"):
        return name or "edit", {}
    places = [value for label, value in (entry.coverage.shown if entry.coverage else ()) if label != "host"]
    return entry.kind.removeprefix("shell-"), {"command": " ".join([name, *places])}


def _runs_the_same(entry: LearnedEntry, part: Part) -> bool:
    """Whether the part's definition and project are those that the entry's own calls would meet."""
    if part.key == entry.key:
        return True
    ours, theirs = entry.coverage, part.coverage
    if ours is None or theirs is None or "folder" in ours.only or bool(entry.runs) != bool(part.runs):
        return False
    return (ours.what, ours.name) == (theirs.what, theirs.name) and not part.never


def _is_named(entry: LearnedEntry, typed: str) -> bool:
    skeleton = entry.skeleton.casefold()
    shown = [value.casefold() for _, value in entry.coverage.shown] if entry.coverage else []
    return bool(typed) and typed in (skeleton, skeleton.partition(" #")[0], *names_in(skeleton), *shown)


def _could_release(entry: LearnedEntry, m: CheckCall) -> bool:
    """Its key is this call's, or it has this call's name and differs only in what was not typed."""
    if any(part.key == entry.key for part in m.call.parts):
        return True
    if names_in(entry.skeleton).isdisjoint(name.casefold() for name in m.call.names):
        return False
    if not entry.coverage or entry.reader != m.reader or not all(part.key for part in m.call.parts):
        return True  # then the keys say nothing
    shown = [part.coverage.shown for part in m.call.parts if part.coverage and part.coverage.shown]
    is_respelled = entry.coverage.shown in shown  # such as the same push with `-u`
    return is_respelled or bool(entry.coverage.only or names_joined(entry.skeleton))
