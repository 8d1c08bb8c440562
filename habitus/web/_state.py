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
    """The shown scope and the user's settings. Its cost does not grow with the number of workspaces."""
    app, owner, shown = visitor.app, visitor.owner, await visitor.shown()
    status, memories, scope = await shown.status(), await owner.memories.list(), shown.scope
    is_everywhere = scope.workspace == EVERYWHERE
    card = Card(
        catalog=visitor.overview.catalog,
        status=status,
        preferences=await shown.explain(),
        shared={} if is_everywhere else await _shared(shown, status),
        memories=[
            m
            for m in memories
            if (m.proposal.workspace, m.proposal.preset) == (scope.workspace, scope.preset)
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
    """The choices for all workspaces. A status leaves them out while they are paused."""
    if not status.everywhere_paused:
        return status.everywhere
    paused = await if_granted(shown.everywhere.explain()) or ()
    return {p.key: p.value for p in paused if p.state == "active"}


async def places(visitor: Visitor) -> object:
    """Everywhere, then each workspace that has evidence or an entry, or is the host's first."""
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
    questions = [
        partial(wording.question, catalog, c.key, c.value, c.rollback, c.everywhere) for c in changes
    ]
    return {
        "choices": {c.key: None if c.rollback else c.value for c in changes},
        "question": in_both(lambda language: " ".join(ask(language) for ask in questions)),
    }


async def _obstacle(app: App) -> str | None:
    """Why even a learned call is asked about."""
    approvals = app.config.approvals
    if approvals.mode == "manual":
        return "manual"
    if approvals.review == "none":
        return None
    if not app.has_reviewer:
        return "no-reviewer"
    return "reviewer-failing" if (await app.health()).reviewer_failure else None
