"""Metrics and spans through OpenTelemetry's API, to the host's global providers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import metrics, trace
from opentelemetry.metrics import CallbackOptions, Observation

from habitus_codecs.errors import HabitusError

from .health import Queue
from .telemetry import Count, Duration, Span, Telemetry

_COUNTS: dict[Count, tuple[str, str]] = {  # Each has a unit and a description.
    "verdicts": ("{call}", "Checked tool calls"),
    "turns": ("{message}", "Owners' messages"),
    "offers": ("{offer}", "Offers made to owners"),
    "degraded": ("{call}", "Calls answered without the store"),
    "restarts": ("{restart}", "Crashes of an actor"),
}
_DURATIONS: dict[Duration, str] = {"commit": "One batch of the writer", "review": "One review, with retries"}
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

# For each open runtime, the function that returns the depths of its queues.
_watched: list[Callable[[], Mapping[Queue, int]]] = []


def _depths(options: CallbackOptions) -> list[Observation]:
    """Report each queue's depth to the gauge, summed over all the open runtimes."""
    total: Counter[Queue] = Counter()
    for depths in _watched.copy():
        total.update(depths())
    return [Observation(depth, {"queue": queue}) for queue, depth in total.items()]


_tracer, _meter = trace.get_tracer("habitus"), metrics.get_meter("habitus")
_counters = {
    name: _meter.create_counter(f"habitus.{name}", unit, description)
    for name, (unit, description) in _COUNTS.items()
}
_histograms = {
    name: _meter.create_histogram(
        f"habitus.{name}.duration", "s", what, explicit_bucket_boundaries_advisory=_SECONDS
    )
    for name, what in _DURATIONS.items()
}
_meter.create_observable_gauge(
    "habitus.queue.depth", [_depths], "{message}", "Messages that wait for an actor"
)


class OpenTelemetry(Telemetry):
    """The `Telemetry` that records. The name of every metric and span starts with `habitus.`."""

    @contextmanager
    def span(self, name: Span) -> Iterator[None]:
        """Run the block in a span. A `HabitusError` marks the span as failed, with the error's code."""
        # An exception's text is left out, since a host's own may quote anything.
        with _tracer.start_as_current_span(
            f"habitus.{name}", record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield
            except HabitusError as error:
                span.set_status(trace.StatusCode.ERROR, error.code)
                raise

    def count(self, name: Count, **attributes: str) -> None:
        """Add one to a counter, and put the same attributes on the current span if that is one of ours."""
        _counters[name].add(1, attributes)
        span = trace.get_current_span()
        if getattr(span, "name", "").startswith("habitus."):
            span.set_attributes({f"habitus.{key}": value for key, value in attributes.items()})

    def took(self, name: Duration, seconds: float, **attributes: str) -> None:
        """Record a duration in its histogram."""
        _histograms[name].record(seconds, attributes)

    @contextmanager
    def watching(self, depths: Callable[[], Mapping[Queue, int]]) -> Iterator[None]:
        """Count one runtime's queues in the gauge for as long as the block lasts."""
        _watched.append(depths)
        try:
            yield
        finally:
            _watched.remove(depths)
