"""Defines the commands for the database as a whole: doctor, users, backup, restore and copy."""

import os
import platform
from collections.abc import Iterator
from pathlib import Path

import click

from habitus_actors.storage import restore as restoring
from habitus_actors.storage.address import server_url

from .. import HabitusError, Health, Policy, attach
from .._copy import copy_database, open_for_backup
from .options import attached, confirm, db_option, json_option, synchronous, yes_option
from .output import CannotStart, counted, dump, progress, say, table, warn


@click.command()
@db_option
@json_option
@synchronous
async def doctor(db: str, as_json: bool) -> None:
    """Check integrity, permissions, purges, the outbox and the coding agents.

    The exit status is 1 if it finds a problem.
    """
    from importlib.metadata import version

    from .._agents.diagnosis import integrations

    facts: dict[str, object] = {"habitus": version("habitus"), "python": platform.python_version()}
    problems: list[str] = []
    try:
        async with attach(db, policy=Policy.personal()) as app:
            health, diagnosis = await app.health(), await app.diagnose()
    except HabitusError as error:
        if error.code in ("not-found", "invalid-path", "invalid-input"):
            raise CannotStart(error) from None
        problems.append(str(error))  # a database that will not open is what a doctor is for
    else:
        facts |= {
            "store": diagnosis.store,
            "schema": diagnosis.schema,
            "pending_purges": health.pending_purges,
            "outbox": health.outbox,
            "stuck_outbox": health.stuck_outbox,
        }
        problems += [*diagnosis.problems, *_health_problems(health)]
    agent_facts, agent_problems = integrations(db)
    facts, problems = facts | agent_facts, problems + agent_problems
    if as_json:
        dump({"ok": not problems, **facts, "problems": problems})
    else:
        table(None, [(name.replace("_", " ").capitalize(), value) for name, value in facts.items()])
        for problem in problems:
            say(f"Problem: {problem}")
        if not problems:
            say("Integrity and permissions are sound.")
    if problems:
        raise click.exceptions.Exit(1)


def _health_problems(health: Health) -> Iterator[str]:
    if health.pending_purges is None:
        yield "the database did not report its purges and its outbox"
    if health.pending_purges:
        yield (
            "a purge is pending, so forgotten bytes may still be in the files; "
            "a running host finishes it once no other program is reading the database"
        )
    if health.stuck_outbox:
        rows = counted(health.stuck_outbox, "outbox row")
        yield f"delivery of {rows} keeps failing; look at the host's memory and its log"


@click.command()
@click.option("--after", metavar="CURSOR", help="Go on from where an earlier page ended.")
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=100, show_default=True, help="Users on a page."
)
@db_option
@json_option
@synchronous
async def users(after: str | None, limit: int, db: str, as_json: bool) -> None:
    """List who has data, a page at a time."""
    async with attached(db) as app:
        page = await app.users(after=after, limit=limit)
        while page.next and not (page.names or page.unnamed):  # skip pages that turned out empty
            page = await app.users(after=page.next, limit=limit)
    if as_json:
        return dump(page)
    for name in page.names:
        say(name)
    # The notes go to standard error, so that a pipe gets one name on each line.
    if page.unnamed:
        warn(f"and {counted(page.unnamed, 'user')} whose data holds no name")
    if page.next:
        warn(f"for more, add --after {page.next}")
    elif not (page.names or page.unnamed):
        warn("nobody else has data" if after else "nobody has data")
    return None


@click.command()
@click.argument("target")
@db_option
@json_option
@synchronous
async def backup(target: str, db: str, as_json: bool) -> None:
    """Write a consistent copy of a live SQLite database to a new file."""
    if "://" in target:
        raise click.UsageError("TARGET is a new file. To move to PostgreSQL, use `habitus copy`.")
    try:
        store = await open_for_backup(db)
    except HabitusError as error:
        raise CannotStart(error) from None
    try:
        await store.backup(Path(os.path.expanduser(target)).absolute())
    finally:
        await store.close()
    if as_json:
        dump({"target": target})
    else:
        say(f"Wrote {target}. A later forget or erase does not reach this copy.")


@click.command()
@click.argument("source", metavar="BACKUP")
@db_option
@yes_option
@json_option
def restore(source: str, db: str, yes: bool, as_json: bool) -> None:
    """Put a backup in the place of a SQLite database.

    Stop the hosts first. What was forgotten, erased, denied, revoked, rolled back or paused since the backup
    stays so, if the database that is replaced can still be read.
    """
    if server_url(db) or server_url(source):
        raise click.UsageError("restore PostgreSQL with its own tools, such as pg_restore.")
    backup_file, database = (Path(os.path.expanduser(name)).absolute() for name in (source, db))
    if backup_file.is_file() and database.exists():
        confirm(yes, f"Replace {db} with {source}? What was learned since is lost.")
    restored = restoring.restore(backup_file, database)
    if as_json:
        return dump(restored)
    say(f"Restored {db}.")
    if restored.withheld is None:
        say(
            "The old database could not be read in full. Repeat any forget, erase or rollback that came "
            "after the backup, and look through `habitus approvals list`."
        )
    elif restored.withheld:
        say(f"{counted(restored.withheld, 'approval')} withdrawn since the backup did not come back.")
    if restored.forgotten:
        say(f"{counted(restored.forgotten, 'workspace')} forgotten since the backup did not come back.")
    return None


@click.command()
@click.argument("source")
@click.argument("target")
@json_option
@synchronous
async def copy(source: str, target: str, as_json: bool) -> None:
    """Copy a SQLite database to PostgreSQL, and verify every row.

    SOURCE is the file, and TARGET the postgresql:// URL of a database that holds no Habitus data.
    Stop the hosts first.
    """
    with progress("Copying") as update:
        copied = await copy_database(source, target, update)
    if as_json:
        dump(copied)
    if copied.source_changed:
        raise HabitusError(
            "conflict",
            "a host wrote during the copy, so the target may lack a forget or a revoke; "
            "stop the hosts, run DROP SCHEMA habitus CASCADE on the target, and copy again",
        )
    if not as_json:
        say(f"Copied and verified {counted(sum(copied.rows.values()), 'row')}.")
        say(f"Point the hosts at the new database, then delete {source}: a later forget does not reach it.")
