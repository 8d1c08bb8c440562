"""The handle for producers other than the owner."""

from typing import Literal

from habitus_actors.preferences.offers import observation
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import flag, occurred
from habitus_codecs.messages import Observe
from habitus_codecs.reports import Recorded
from habitus_codecs.signals import Hint, Signal

from .._gateway.client import ScopeClient

_ALLOWED = {
    "stance": ("support", "contradict"),
    "interpretation": ("behavioral-inference", "model-inference"),
    "source": ("system-observation", "delivery-observation", "evaluation-outcome"),
}


class Observer:
    """For producers other than the owner.

    Its observations show in `explain`, but no number of them activates or rolls back anything.
    """

    def __init__(self, client: ScopeClient) -> None:
        self._client = client

    async def observe(
        self,
        key: str,
        value: str,
        *,
        id: str,
        stance: Literal["support", "contradict"] = "support",
        interpretation: Literal["behavioral-inference", "model-inference"] = "behavioral-inference",
        source: Literal[
            "system-observation", "delivery-observation", "evaluation-outcome"
        ] = "system-observation",
        at: int | None = None,
    ) -> bool:
        """Whether it was kept: it is not while learning is paused or disabled. `at` is in epoch ms."""
        client, gateway = self._client, self._client.gateway
        gateway.catalog.require(key, value)
        for (name, allowed), given in zip(_ALLOWED.items(), (stance, interpretation, source), strict=True):
            if given not in allowed:
                raise HabitusError("invalid-input", f"an observation's {name} is one of {', '.join(allowed)}")
        await client.allow_signal(key)
        now = gateway.now()
        when = occurred(at, now, gateway.config.preferences.signal_ttl_ms)
        signal = Signal(key, value, interpretation, source, "system-attested", stance)
        fingerprint = client.fingerprint(id, key, value, stance, interpretation, source, str(at))
        outcome = await client.ask(
            Observe(now, client.names, client.key("observer", id), fingerprint, signal, when)
        )
        return outcome.result.counted

    async def hint(
        self, key: str, value: str, *, id: str, lasting: bool = False, against: bool = False
    ) -> Recorded:
        """A wish that the host's own classifier found in the owner's words. It may lead to an `offer`."""
        client, gateway = self._client, self._client.gateway
        gateway.catalog.require(key, value)
        if gateway.catalog.tier(key) != "T1":
            raise HabitusError("forbidden-tier", "only a T1 preference can be offered")
        hint = Hint(key, value, flag(lasting, "lasting"), flag(against, "against"))
        await client.allow_signal(key)
        now, fingerprint = gateway.now(), client.fingerprint(id, "hint", key, value, f"{lasting} {against}")
        outcome = await client.ask(
            Observe(now, client.names, client.key("observer", id), fingerprint, observation(hint), now, hint)
        )
        return Recorded(outcome.result.counted, outcome.active, offer=outcome.result.offer)
