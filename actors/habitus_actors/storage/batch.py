"""Group commit: one transaction for all that is queued, in which a bad operation fails alone."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from habitus_codecs.errors import HabitusError

from .scopes import Conflict, Decide, Write, verify, write
from .store import Op, Tx

log = logging.getLogger("habitus.storage")


def run_batch(tx: Tx, ops: Sequence[Op[Any]]) -> list[object]:
    results: dict[int, object] = {}
    checks: dict[int, Write] = {}
    writes: dict[int, Op[Any]] = {}
    # Reads go first and outside the transaction, so that they need neither the lock nor a free disk.
    for index, op in enumerate(ops):
        if type(op) is Write and op.commit.state is None:
            checks[index] = op
        elif op.writes:
            writes[index] = op
        else:
            results[index] = _read(tx, partial(op.run, tx))
    if checks:
        current = _read(tx, partial(verify, tx, [op.commit for op in checks.values()])) is None
        for index, op in checks.items():
            results[index] = current or _read(tx, partial(op.run, tx))
    if writes:
        results.update(_transact(tx, writes))
    return [results[index] for index in range(len(ops))]


def _read(tx: Tx, step: Callable[[], object]) -> object:
    try:
        return step()
    except Exception as error:
        return _outcome(tx, error)


def _transact(tx: Tx, ops: dict[int, Op[Any]]) -> dict[int, object]:
    try:
        tx.begin({user for op in ops.values() if (user := op.user())})
        results = _attempt(tx, partial(_together, tx, ops))
        if not isinstance(results, dict):
            results = {index: _attempt(tx, partial(op.run, tx)) for index, op in ops.items()}
        tx.commit()
        return results
    except Exception as error:
        tx.rollback()
        failure = _outcome(tx, error)
        assert isinstance(failure, HabitusError)
        return {index: HabitusError(failure.code, failure.message) for index in ops}


def _together(tx: Tx, ops: dict[int, Op[Any]]) -> dict[int, object]:
    """The usual case, in which nothing fails: every scope's rows go in with the same few statements."""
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
    tx.run("SAVEPOINT step")
    try:
        return step()
    except Exception as error:
        try:
            tx.run("ROLLBACK TO step")
        except tx.Error:  # a full disk or a lost connection has taken the whole transaction
            raise error from None
        return _outcome(tx, error)


def _outcome(tx: Tx, error: Exception) -> object:
    if isinstance(error, Conflict):
        return False
    if isinstance(error, HabitusError):
        return error
    if isinstance(error, tx.Error):
        return HabitusError("unavailable", f"the database failed: {tx.describe(error)}")
    log.error("a storage operation failed", exc_info=error)
    return HabitusError(
        "unavailable", f"a stored row could not be used ({type(error).__name__}); run `habitus doctor`"
    )
