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
    """Records what somebody other than the owner has noticed, such as an evaluator.

    Its observations show in `explain`, but no number of them activates or rolls back anything. A cancelled
    call may still have been recorded. Repeat it with the same `id`, and it counts once.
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
        """Record an observation, made `at` this time in epoch milliseconds, or now.

        Returns whether it was kept, which it is not while learning is paused or disabled.
        """
        client, gateway = self._client, self._client.gateway
        gateway.catalog.require(key, value)
        given = {"stance": stance, "interpretation": interpretation, "source": source}
        for name, allowed in _ALLOWED.items():
            if given[name] not in allowed:
                raise HabitusError("invalid-input", f"an observation's {name} is one of {', '.join(allowed)}")
        await client.allow_signal(key)
        now = gateway.now()
        when = occurred(at, now, gateway.config.preferences.signal_ttl_ms)
        signal = Signal(key, value, interpretation, source, "system-attested", stance)
        fingerprint = client.fingerprint(id, key, value, stance, interpretation, source, str(at))
        message = Observe(now, client.names, client.key("observer", id), fingerprint, signal, at=when)
        return (await client.ask(message)).result.counted

    async def hint(
        self, key: str, value: str, *, id: str, lasting: bool = False, against: bool = False
    ) -> Recorded:
        """Record a wish that your own classifier found in the owner's words. It may lead to an `offer`."""
        client, gateway = self._client, self._client.gateway
        gateway.catalog.require(key, value)
        if gateway.catalog.tier(key) != "T1":
            raise HabitusError("forbidden-tier", "only a T1 preference can be offered")
        hint = Hint(key, value, flag(lasting, "lasting"), flag(against, "against"))
        await client.allow_signal(key)
        now, fingerprint = gateway.now(), client.fingerprint(id, "hint", key, value, f"{lasting} {against}")
        receipt_id = client.key("observer", id)
        message = Observe(now, client.names, receipt_id, fingerprint, observation(hint), at=now, hint=hint)
        outcome = await client.ask(message)
        return Recorded(outcome.result.counted, outcome.active, offer=outcome.result.offer)
