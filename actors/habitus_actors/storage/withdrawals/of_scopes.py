"""Carries a scope's forget, rotation, pause, rollbacks and refusals into a restored backup."""

import secrets
from collections.abc import Iterator

from msgspec.structs import replace

from habitus_codecs.catalog import Catalog
from habitus_codecs.config import Config
from habitus_codecs.identity import USER_BYTES
from habitus_codecs.memory import Terminal
from habitus_codecs.messages import Action, Control, Message, Promote, ReadScope, RollBack

from ...preferences.draft import Commit, Rulebook
from ...preferences.promotion import OPEN
from ...preferences.state import Evidence, Fence, Hypothesis, Promotion, ScopeState, Topic
from .. import memories, scopes, states, vaults
from ..store import Tx, decoded
from ..tables import OF_SCOPES
from ..upkeep import Meta
from ..vaults import Vault
from .present import Present


class ScopeCarrier:
    """Changes the backup's scopes one at a time. `forgotten` counts the scopes that lost their evidence."""

    def __init__(self, present: Present, backup: Tx) -> None:
        self._present, self._backup = present, backup
        self.forgotten = 0
        config = decoded(Meta().run(backup).get("config", b"{}"), Config) or Config()
        self._rules = Rulebook(config.preferences, Catalog(config.preferences.keys))
        # The rules run at the time of the last stored message, since the host may have a clock of its own.
        latest = "SELECT coalesce(max(at), 0) FROM receipts"
        self._time: int = max(at for (at,) in [*backup.rows(latest), *(present.rows(latest) or ())])

    def carry(self, scope: bytes, source: Vault) -> None:
        """Repeat a scope's withdrawals in the backup. `source` is its vault in the present database."""
        [loaded] = states.load(self._backup, scope)
        found = self._present.rows("SELECT paused, body FROM scopes WHERE vault = ?", source.alias)
        paused, body = found[0] if found else (False, b"")
        has_new_vault = loaded.vault is not vaults.NOWHERE and loaded.vault.alias != source.alias
        then, now = loaded.state, source.open(body, ScopeState)
        if now is None:
            self._carry_damaged_scope(scope, loaded, is_paused=bool(paused), has_new_vault=has_new_vault)
            return
        if then is None or _was_wiped(then.fence, now.fence, has_new_vault=has_new_vault):
            self.forgotten += bool(then and then.names)
            tombstone = ScopeState(_merged(then.fence if then else Fence(paused=loaded.paused), now.fence))
            commit = Commit(scope, loaded.revision, self._time, tombstone, wipe=True)
            scopes.write(self._backup, [commit])
            # A later restore, of a backup from after the forget, must not see a second forget here.
            vaults.change_alias(self._backup, scope, source.alias, OF_SCOPES)
            then = tombstone
        fence = _merged(then.fence, now.fence)
        if _was_wiped(now.fence, then.fence, has_new_vault=False):  # The backup is the newer of the two.
            self._store(scope, replace(then, fence=fence))
            return
        rejected = list(self._rejected(source, then, now))
        self._store(scope, replace(_with_refusals(then, now, rejected), fence=fence))
        for key, hypothesis in rejected:
            self._roll_back(scope, key, hypothesis.value)
        self._carry_promotion(scope, then.promotion, now.promotion)

    def _store(self, scope: bytes, state: ScopeState) -> None:
        """Give a scope of the backup this state, unless it has that state already."""
        [loaded] = states.load(self._backup, scope)
        if state != loaded.state:
            scopes.write(self._backup, [Commit(scope, loaded.revision, self._time, state, due=0)])

    def _carry_damaged_scope(
        self, scope: bytes, loaded: states.Loaded, *, is_paused: bool, has_new_vault: bool
    ) -> None:
        """Go by what shows without a scope's state: its pause, and the new alias that a forget gives it."""
        self._present.is_damaged = True
        if has_new_vault:
            self.forgotten += bool(loaded.state and loaded.state.names)
            self._control(scope, "forget")
        if is_paused and (loaded.state or has_new_vault):
            self._control(scope, "pause")
        elif is_paused:  # The backup's row is damaged too. Such a scope keeps this mark through a forget.
            self._backup.run("UPDATE scopes SET paused = 1 WHERE vault = ?", loaded.vault.alias)

    def _rejected(self, source: Vault, then: ScopeState, now: ScopeState) -> Iterator[tuple[str, Hypothesis]]:
        """Yield the key and the present hypothesis of each value that has been rejected since the backup.

        A value that was only replaced by another is left out, and so is one that is active again.
        """
        for key, topic in now.topics.items():
            for value, latest in topic.hypotheses.items():
                if latest.phase == "active":
                    continue
                earlier = then.topics.get(key, Topic()).hypotheses.get(value) or _without_evidence(latest)
                # A later choice never moves this bar. Only a model, the Host or an accepted offer does.
                are_choices_barred = latest.choices_barred_through > earlier.choices_barred_through
                is_support_barred = latest.support_barred_through > earlier.support_barred_through
                if are_choices_barred or (
                    is_support_barred and not self._was_replaced(source, key, topic, latest)
                ):
                    yield key, latest

    def _roll_back(self, scope: bytes, key: str, value: str) -> None:
        """Roll a value of the backup back, if it is active or may become so."""
        # Any message first expires and activates what is due, which changes versions.
        target = self._send(scope, ReadScope(self._time)).topics[key].hypotheses[value]
        if target.phase in ("shadow", "active"):
            self._send(scope, RollBack(self._time, None, target.id, target.version, "operator-request"))

    def _was_replaced(self, source: Vault, key: str, topic: Topic, hypothesis: Hypothesis) -> bool:
        """Tell whether a value was rolled back only because another was chosen or inferred.

        A rollback records the position of its cause. Typed feedback there is a complaint, so it is no such
        replacement. Nor is a signal that has been deleted for its age, unless it is still the latest choice.
        """
        choice, cause_at = topic.explicit, hypothesis.support_barred_through
        if choice and choice.position == cause_at and choice.value != hypothesis.value:
            return True
        found = self._present.rows("SELECT body FROM signals WHERE vault = ?", source.alias) or ()
        signals = filter(None, (source.open(body, Evidence) for (body,) in found))
        causes = (row.signal for row in signals if row.position == cause_at)
        return any(
            cause.key == key and cause.value != hypothesis.value and cause.interpretation != "typed-feedback"
            for cause in causes
        )

    def _carry_promotion(self, scope: bytes, then: Promotion | None, now: Promotion | None) -> None:
        """Give a proposal the answer that it has had since, or end an approval whose memory was deleted."""
        if then is None:
            return
        state_now = now.state if now and now.id == then.id else "cancelled"
        if self._holds_memory(scope[:USER_BYTES], then.id):
            self._send(scope, Promote(self._time, then.id, "confirmed"))
        elif then.state == "confirmed" and state_now == "cancelled":
            self._send(scope, Promote(self._time, then.id, "deleted"))
        elif then.state in OPEN and state_now not in (*OPEN, "confirmed"):
            outcome: Terminal = "rejected" if state_now == "rejected" else "conflicted"
            self._send(scope, Promote(self._time, then.id, outcome))
            memories.Cancel(then.id).run(self._backup)

    def _holds_memory(self, user: bytes, id: str) -> bool:
        """Tell whether the present database has this proposal among the user's confirmed memories."""
        sql = "SELECT alias, CAST(key AS BLOB), memories.id FROM keys JOIN memories ON vault = alias"
        found = self._present.rows(f"{sql} WHERE keys.id = ?", user) or ()
        return any(Vault(alias, key).reveal(sealed) == id.encode() for alias, key, sealed in found)

    def _control(self, scope: bytes, action: Action) -> None:
        self._send(scope, Control(self._time, scope + secrets.token_bytes(12), action))

    def _send(self, scope: bytes, message: Message) -> ScopeState:
        """Run the preference rules on a scope of the backup, and return the scope's new state."""
        return scopes.Decide(self._rules, scope, message).run(self._backup).state


def _was_wiped(then: Fence, now: Fence, *, has_new_vault: bool) -> bool:
    """Tell whether a scope has been forgotten, or has changed its owner, since the backup.

    A new vault alone does not prove that, since each upgrade from schema 1 draws vaults of its own.
    """
    if now.generation > then.generation or now.forgotten_at > then.forgotten_at:
        return True
    # A second forget records no later time if the clock has not passed that of the first.
    return has_new_vault and now.forgotten_at == then.forgotten_at >= 0 and now.cutoff > then.cutoff


def _merged(then: Fence, now: Fence) -> Fence:
    """Return a fence that refuses all that either fence refuses, under the later of the two owners."""
    later = then if then.generation > now.generation else now
    if then.generation == now.generation:
        later = replace(
            later,
            high=max(then.high, now.high),
            cutoff=max(then.cutoff, now.cutoff),
            claimed=max(then.claimed, now.claimed),
            paused=then.paused,
        )
    return replace(
        later,
        paused=later.paused or now.paused,
        cutoff_at=max(then.cutoff_at, now.cutoff_at),
        forgotten_at=max(then.forgotten_at, now.forgotten_at),
        serial=max(then.serial, now.serial),
    )


def _without_evidence(hypothesis: Hypothesis) -> Hypothesis:
    """Return a rolled-back hypothesis for the same value, with no support and no bars."""
    return Hypothesis(
        id=hypothesis.id,
        value=hypothesis.value,
        phase="rolled-back",
        reason="operator-request",
        version=hypothesis.version,
        updated_at=hypothesis.updated_at,
    )


def _with_refusals(then: ScopeState, now: ScopeState, rejected: list[tuple[str, Hypothesis]]) -> ScopeState:
    """Return the backup's state with the bars of the `rejected` values, and the silences that a no began.

    A rejected value is recorded even if the backup never had it, since a newer backup may be restored next.
    Offers that have ended are left out.
    """
    topics = dict(then.topics)
    for key, latest in rejected:
        topic = topics.get(key, Topic())
        known = topic.hypotheses.get(latest.value) or _without_evidence(latest)
        barred = replace(
            known,
            support_barred_through=max(known.support_barred_through, latest.support_barred_through),
            choices_barred_through=max(known.choices_barred_through, latest.choices_barred_through),
            barred_support=known.support,
        )
        topics[key] = replace(topic, hypotheses=topic.hypotheses | {latest.value: barred})
    for key, topic in now.topics.items():
        refused = {name: wish for name, wish in topic.wishes.items() if wish.quiet_until and not wish.ignored}
        if refused:
            earlier = topics.get(key, Topic())
            topics[key] = replace(earlier, wishes=earlier.wishes | refused)
    has_changed = topics != then.topics
    return replace(
        then,
        topics=topics,
        names=then.names or (now.names if has_changed else None),
        used=then.used or has_changed,
        offer=then.offer if then.offer == now.offer else None,
        queued=then.queued if then.queued == now.queued else None,
    )
