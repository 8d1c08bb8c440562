"""Group commit: one transaction for all that is queued, in which a bad operation fails alone."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from habitus_codecs.errors import HabitusError

from ..preferences.draft import Commit
from .peek import Peek, only_reads
from .scopes import Decide, Write, write
from .states import Conflict, stale, verify
from .store import Locked, Op, Tx


def needs_lock(op: Op[Any]) -> bool:
    """Return whether an operation writes. A write-set with no state only checks its scope's revision."""
    return op.commit.state is not None if type(op) is Write else op.writes


def run_batch(tx: Tx, ops: Sequence[Op[Any]]) -> list[object]:
    """Run the operations, and return each one's result or exception, in the order of `ops`.

    Below, a dict of operations or results is keyed by their places in `ops`.
    """
    results: dict[int, object] = {}
    checks: dict[int, Commit] = {}
    writes: dict[int, Op[Any]] = {}
    # Reads go first and outside the transaction, so that they need neither the lock nor a free disk.
    for index, op in enumerate(ops):
        if needs_lock(op):
            writes[index] = op
        elif type(op) is Write:
            checks[index] = op.commit
        else:
            results[index] = _read(tx, partial(op.run, tx))
    if checks:
        results.update(_check(tx, checks))
    if writes:
        results.update(_transact(tx, writes))
    return [results[index] for index in range(len(ops))]


def _check(tx: Tx, commits: dict[int, Commit]) -> dict[int, object]:
    """Return whether each actor's cache is still current. One query serves for all, unless one is stale."""
    if _read(tx, partial(verify, tx, list(commits.values()))) is None:
        return dict.fromkeys(commits, True)
    moved = _read(tx, partial(stale, tx, list(commits.values())))
    # If that failed too, each actor reloads, and meets the failure there.
    return {index: isinstance(moved, set) and c.scope not in moved for index, c in commits.items()}


def _read(tx: Tx, step: Callable[[], object]) -> object:
    """Run a step that changes nothing, and return its result or its failure."""
    try:
        return step()
    except Exception as error:
        return _outcome(tx, error)


def _transact(tx: Tx, ops: dict[int, Op[Any]]) -> dict[int, object]:
    """Run the writes in one transaction. If the database itself fails, all of them fail."""
    users = {user for op in ops.values() if (user := op.user())}
    try:
        tx.begin(users)
        if len(ops) == 1:
            return _alone(tx, ops)
        # Upkeep goes last. It locks anyone's rows, so to wait for a lock after it could deadlock.
        ordered = dict(sorted(ops.items(), key=lambda item: not item[1].user()))
        is_bulky = any(op.bulky for op in ops.values())
        results = _with_bulk(tx, ordered, users) if is_bulky else _apply(tx, ordered)
        tx.commit()
        return results
    except Locked:
        tx.rollback()
        return {index: _without_lock(tx, op) for index, op in ops.items()}
    except Exception as error:
        tx.rollback()
        failure = _outcome(tx, error)
        if not isinstance(failure, HabitusError):
            raise
        return {index: HabitusError(failure.code, failure.message) for index in ops}


def _alone(tx: Tx, ops: dict[int, Op[Any]]) -> dict[int, object]:
    """Run and commit the only write of a batch. It needs no savepoint, since its failure spoils no other."""
    [(index, op)] = ops.items()
    try:
        result = op.run(tx)
    except Exception as error:
        tx.rollback()
        return {index: _outcome(tx, error)}
    tx.commit()
    return {index: result}


def _without_lock(tx: Tx, op: Op[Any]) -> object:
    """Return the result for a write that did not get the lock. For most that is `Locked`.

    A message that only reads wanted the lock to fill a cache or to store an expiry, and can do without.
    """
    if type(op) is Write:
        return False  # As after a conflict, its actor then sends the message itself, which may only read.
    if type(op) is Decide and only_reads(op.message):
        return _read(tx, partial(Peek(op).run, tx))
    return Locked()


def _with_bulk(tx: Tx, ops: dict[int, Op[Any]], users: set[bytes]) -> dict[int, object]:
    """Run the users' small operations, then the bulky ones outside any savepoint, and then upkeep.

    Under a savepoint, each statement of SQLite's takes time in proportion to all that came before it.
    """
    tx.run("SAVEPOINT small")
    results = _apply(tx, {index: op for index, op in ops.items() if op.user() and not op.bulky})
    tx.run("RELEASE small")
    try:
        results |= {index: op.run(tx) for index, op in ops.items() if op.bulky}
    except tx.Error:
        raise
    except Exception:  # Start again under savepoints, so that it fails alone.
        tx.rollback()
        tx.begin(users)
        return _apply(tx, ops)
    return results | _apply(tx, {index: op for index, op in ops.items() if index not in results})


def _apply(tx: Tx, ops: dict[int, Op[Any]]) -> dict[int, object]:
    """Try all the operations together. If that fails, leave out the stale writes, or run each by itself."""
    results = _attempt(tx, partial(_together, tx, ops))
    if isinstance(results, dict):
        return results
    # Where processes share users conflicts are common, and the rest can still go in together.
    commits = {index: op.commit for index, op in ops.items() if type(op) is Write}
    if results is False and commits and (moved := stale(tx, list(commits.values()))):
        lost = {index: False for index, commit in commits.items() if commit.scope in moved}
        return lost | _apply(tx, {index: op for index, op in ops.items() if index not in lost})
    singly = {}
    for index, op in ops.items():
        singly[index] = _attempt(tx, partial(op.run, tx))
        tx.run("RELEASE step")  # a server holds a lock for each open savepoint
    return singly


def _together(tx: Tx, ops: dict[int, Op[Any]]) -> dict[int, object]:
    """Run the operations as if none will fail, so that all scopes' rows go in with a few statements."""
    results: dict[int, object] = {}
    commits = []
    for index, op in ops.items():
        if type(op) is Write:
            commits.append(op.commit)
            results[index] = True
        elif type(op) is Decide:
            try:
                results[index] = decision = op.plan(tx)
                commits.append(decision.commit)
            except HabitusError as refusal:
                results[index] = refusal
    write(tx, commits)
    results.update({index: op.run(tx) for index, op in ops.items() if index not in results})
    return results


def _attempt(tx: Tx, step: Callable[[], object]) -> object:
    """Run `step` under a savepoint. If it fails, undo it and return the failure."""
    tx.run("SAVEPOINT step")
    try:
        return step()
    except Exception as error:
        try:
            tx.run("ROLLBACK TO step")
        except tx.Error:  # a full disk or a lost connection has taken the whole transaction
            if isinstance(error, tx.Error):
                raise error from None
            raise
        return _outcome(tx, error)


def _outcome(tx: Tx, error: Exception) -> object:
    """Turn an error into what the operation's sender is told. False means a conflict."""
    if isinstance(error, Conflict):
        return False
    if isinstance(error, tx.Error):
        return HabitusError("unavailable", f"the database failed: {tx.describe(error)}")
    return error  # a refusal; or a bug, which crashes the actor that asked
