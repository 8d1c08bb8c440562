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
    newest = sorted(preferences, key=lambda p: p.id, reverse=True)
    return sorted(newest, key=lambda p: (_ORDER.index(p.state), -p.confidence_bps, -p.updated_at))[:limit]


class ModelTools:
    """One agent run's tools. It may try one activation or rollback; a failed try spends it too."""

    def __init__(self, client: ScopeClient, lineage: bytes | None) -> None:
        self._client, self._lineage = client, lineage
        self._spent = False

    @staticmethod
    def specs() -> list[ToolSpec]:
        """Hand these to the model, and pass its calls to `call`."""
        return [
            ToolSpec(name, description, msgspec.json.schema(kind)["$defs"][kind.__name__] | {"title": name})
            for name, (description, kind) in _TOOLS.items()
        ]

    async def call(self, name: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Run a tool. A refusal raises `HabitusError`, whose text is safe to show to the model."""
        client = self._client
        if not isinstance(name, str) or name not in _TOOLS:
            raise HabitusError("not-found", f"the tools are {', '.join(_TOOLS)}")
        await client.allow("execute", f"tool:{name}")
        await client.allow(name.removeprefix("preference_"), "preference:*")
        try:
            target = msgspec.convert(arguments, _TOOLS[name][1])
        except msgspec.ValidationError:
            raise HabitusError("invalid-input", f"the arguments do not fit the schema of {name}") from None
        if not isinstance(target, _Target):
            report = (await client.ask(ReadScope(client.gateway.now(), self._lineage))).result
            listed = for_review(report.preferences, client.gateway.config.preferences.max_review_hypotheses)
            return {
                "hypotheses": [
                    {"hypothesis_id": p.id} | {f: getattr(p, f) for f in _SHOWN.split()} for p in listed
                ]
            }
        if self._spent:
            raise HabitusError("conflict", "this agent run has used its one activation or rollback")
        self._spent = True
        owner = None if self._lineage is None else ExpectedOwner(self._lineage)
        fields = client.gateway.now(), owner, target.hypothesis_id, target.expected_version
        activates = name == "preference_activate"
        outcome = await client.ask(Activate(*fields) if activates else RollBack(*fields, "operator-request"))
        state = "active" if activates else "rolled-back"
        return {"hypothesis_id": target.hypothesis_id, "state": state, "version": outcome.result.number}
