"""The model's three tools. None of them deletes, and none speaks for the owner."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Activate, ExpectedOwner, ReadScope, RollBack
from habitus_codecs.reports import Preference

from .._gateway.client import ScopeClient

_ORDER = ("active", "shadow", "inactive", "rolled-back")
# The model is shown no scope, mass or trust.
_SHOWN = "key value tier claim state version confidence_bps contradiction_bps supporting_signals expires_at"


class _Nothing(Struct, forbid_unknown_fields=True):
    pass


class _Target(Struct, forbid_unknown_fields=True):
    hypothesis_id: Annotated[str, Meta(pattern=r"^[0-9a-f-]{1,40}$", description="From preference_review.")]
    expected_version: Annotated[int, Meta(ge=1, description="The version that preference_review showed.")]


class ToolSpec(Struct, frozen=True):
    """One tool, as a model's API wants it described."""

    name: str
    description: str
    parameters: dict[str, Any]  # a JSON Schema


_TOOLS: dict[str, tuple[str, type[Struct]]] = {
    "preference_review": ("List the hypotheses about how the user likes to be answered.", _Nothing),
    "preference_activate": ("Activate a shadow hypothesis that has enough evidence from the user.", _Target),
    "preference_rollback": ("Remove a shadow or active hypothesis that does not serve the user.", _Target),
}


def for_review(preferences: Iterable[Preference], limit: int) -> list[Preference]:
    """Return the first `limit` preferences: the active ones first, then by confidence, then the newest."""
    ranked = sorted(preferences, key=lambda each: each.id, reverse=True)  # This order settles ties.
    ranked.sort(key=lambda each: (_ORDER.index(each.state), -each.confidence_bps, -each.updated_at))
    return ranked[:limit]


class ModelTools:
    """The tools for one agent run, which may try one activation or rollback. A failed try counts too."""

    def __init__(self, client: ScopeClient, lineage: bytes | None) -> None:
        self._client, self._lineage = client, lineage
        self._has_tried_a_change = False

    @staticmethod
    def specs() -> list[ToolSpec]:
        """Return the tools' descriptions. Hand them to the model, and pass its calls to `call`."""
        return [
            ToolSpec(name, description, msgspec.json.schema(kind)["$defs"][kind.__name__] | {"title": name})
            for name, (description, kind) in _TOOLS.items()
        ]

    async def call(self, name: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Run a tool. A refusal raises `HabitusError`, whose text is safe to show to the model.

        A cancelled change may still have been made, and counts as the run's one try.
        """
        if not isinstance(name, str) or name not in _TOOLS:
            raise HabitusError("not-found", f"the tools are {', '.join(_TOOLS)}")
        await self._client.allow("execute", f"tool:{name}")
        await self._client.allow(name.removeprefix("preference_"), "preference:*")
        _, schema = _TOOLS[name]
        try:
            parsed = msgspec.convert(arguments, schema)
        except msgspec.ValidationError:
            raise HabitusError("invalid-input", f"the arguments do not fit the schema of {name}") from None
        if isinstance(parsed, _Target):
            return await self._change(parsed, activate=name == "preference_activate")
        return await self._review()

    async def _review(self) -> dict[str, Any]:
        gateway = self._client.gateway
        report = (await self._client.ask(ReadScope(gateway.now(), self._lineage))).result
        listed = for_review(report.preferences, gateway.config.preferences.max_review_hypotheses)
        return {"hypotheses": [_for_model(preference) for preference in listed]}

    async def _change(self, target: _Target, *, activate: bool) -> dict[str, Any]:
        """Activate a hypothesis or roll it back, which uses up this run's one try."""
        if self._has_tried_a_change:
            raise HabitusError("conflict", "this agent run has used its one activation or rollback")
        self._has_tried_a_change = True
        now, id, version = self._client.gateway.now(), target.hypothesis_id, target.expected_version
        owner = None if self._lineage is None else ExpectedOwner(self._lineage)
        if activate:
            state, outcome = "active", await self._client.ask(Activate(now, owner, id, version))
        else:
            message = RollBack(now, owner, id, version, reason="operator-request")
            state, outcome = "rolled-back", await self._client.ask(message)
        return {"hypothesis_id": id, "state": state, "version": outcome.result.number}


def _for_model(preference: Preference) -> dict[str, Any]:
    """Return the fields of a preference that the model may see."""
    return {"hypothesis_id": preference.id} | {name: getattr(preference, name) for name in _SHOWN.split()}
