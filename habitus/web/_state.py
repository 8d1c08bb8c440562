"""One scope as the page shows it, and the list of all of a user's scopes."""

from functools import partial

from habitus_actors.preferences.state import Change
from habitus_codecs import wording
from habitus_codecs.catalog import Catalog

from .. import App, Owner, Status
from ._preferences import Card
from ._visitor import EVERYWHERE, Visitor, if_granted
from ._words import in_both


async def state(visitor: Visitor) -> object:
    """Return the shown scope's preferences, with the user's memories and approval settings.

    The page polls this, so its cost must not grow with the number of workspaces.
    """
    app, owner, shown = visitor.app, visitor.owner, await visitor.shown()
    scope = shown.scope
    status = await shown.status()
    memories = await owner.memories.list()
    is_everywhere = scope.workspace == EVERYWHERE
    card = Card(
        catalog=visitor.overview.catalog,
        status=status,
        preferences=await shown.explain(),
        shared={} if is_everywhere else await _shared(shown, status),
        memories=[
            record
            for record in memories
            if (record.proposal.workspace, record.proposal.preset) == (scope.workspace, scope.preset)
        ],
        is_everywhere=is_everywhere,
    )
    approvals = app.config.approvals
    return {
        "scope": scope,
        "status": status,
        "rows": card.rows(),
        "memories": memories,
        "settings": await owner.approvals.settings(),
        "reviewed": approvals.review != "none",
        "obstacle": await _obstacle(app),
        "max_entries": approvals.max_entries,
        "session_cap": approvals.session_cap,
    }


async def _shared(shown: Owner, status: Status) -> dict[str, str]:
    """Return the choices for all workspaces, even while they are paused and a status leaves them out."""
    if not status.everywhere_paused:
        return status.everywhere
    paused = await if_granted(shown.everywhere.explain()) or ()
    return {preference.key: preference.value for preference in paused if preference.state == "active"}


async def places(visitor: Visitor) -> object:
    """Return the scopes for the workspace menu, each with its open offer.

    The scope for all workspaces comes first. Then comes each one that has evidence or an entry, or is the one
    that the host wants shown first.
    """
    overview = visitor.overview
    named = {entry.workspace for entry in await if_granted(visitor.owner.approvals.entries()) or ()}
    found = await overview.places(filter(None, named | {visitor.home}))
    return [
        {
            "workspace": place.names.workspace,
            "preset": place.names.preset,
            "paused": place.paused,
            "chosen": place.chosen,
            "offer": _offer(overview.catalog, place.offered) if place.offered else None,
        }
        for place in found
    ]


def _offer(catalog: Catalog, changes: tuple[Change, ...]) -> object:
    """Return an open offer's question, and the choices by which the page answers it."""
    questions = [
        partial(wording.question, catalog, change.key, change.value, change.rollback, change.everywhere)
        for change in changes
    ]
    return {
        "choices": {change.key: None if change.rollback else change.value for change in changes},
        "question": in_both(lambda language: " ".join(ask(language) for ask in questions)),
    }


async def _obstacle(app: App) -> str | None:
    """Return the name of what makes Habitus ask even about a learned call, or None if nothing does."""
    approvals = app.config.approvals
    if approvals.mode == "manual":
        return "manual"
    if approvals.review == "none":
        return None
    if not app.has_reviewer:
        return "no-reviewer"
    return "reviewer-failing" if (await app.health()).reviewer_failure else None
