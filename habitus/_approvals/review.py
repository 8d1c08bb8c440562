"""The host's reviewer and assessor, with their time limits. Any failure or unclear answer means ask."""

import logging
from typing import Literal, Protocol

import anyio
import msgspec
from msgspec import Struct

from habitus_codecs.call import Assessment, Risk
from habitus_codecs.config import ApprovalConfig, Category

log = logging.getLogger("habitus.review")

MAX_ARGUMENT_CHARS = 4000
_MAX_REASON = 200
_RETRY_AFTER = 0.5  # seconds
_LEFT_TO_HUMAN = 1.5  # The last seconds of a countdown, in which the human can read the review.


class ReviewRequest(Struct, frozen=True):
    """A call, with its built-in risk and category. For a reviewer, its secrets are redacted."""

    tool: str
    arguments: object
    workspace: str
    cwd: str
    risk: Risk
    category: Category


class Review(Struct, frozen=True):
    """A reviewer's opinion. Only an ALLOW that is not rated CRITICAL releases a call."""

    decision: Literal["ALLOW", "DENY", "ESCALATE"]
    risk_level: Literal["LOW", "MEDIUM", "HIGH", "CRITICAL"] | None = None
    reason: str = ""


NoReviewCause = Literal["timeout", "http", "unreachable", "error", "declined", "unclear", "too-long"]

_CAUSE_WORDS: dict[NoReviewCause, str] = {
    "timeout": "the reviewer ran out of time",
    "http": "the reviewer answered HTTP {}",
    "unreachable": "the reviewer could not be reached",
    "error": "the reviewer failed",
    "declined": "the reviewer's model declined to answer",
    "unclear": "the reviewer's answer was unclear",
    "too-long": "the reviewer could not be shown the whole call",
}


class NoReview(Struct, frozen=True):
    """Why there is no review. It holds no content, so it may be logged and shown anywhere."""

    why: NoReviewCause
    status: int | None = None

    def __str__(self) -> str:
        return _CAUSE_WORDS[self.why].format(self.status)


class ReviewFailed(Exception):
    """Raised by the built-in reviewer when it has no review. It is asked again only if `transient`."""

    def __init__(
        self,
        why: NoReviewCause,
        status: int | None = None,
        transient: bool = False,
        retry_after: float | None = None,
    ) -> None:
        self.outcome, self.transient, self.retry_after = NoReview(why, status), transient, retry_after


class Reviewer(Protocol):
    """An async function for `open(reviewer=...)`, which has the last word before a learned allow."""

    async def __call__(self, request: ReviewRequest, /) -> Review:
        """Review a call. If this raises, it is called again, after any `retry_after` seconds on the error."""


class Assessor(Protocol):
    """An async function for `open(assessor=...)`, which adds what only the host knows of a call."""

    async def __call__(self, request: ReviewRequest, /) -> Assessment | None:
        """Raise the call's risk or add a category. None leaves it as it is."""


async def assess(assessor: Assessor, request: ReviewRequest, timeout: float) -> Assessment | None:
    """Return the host's assessment of a call. If the assessor fails or is late, the call is rated HIGH."""
    try:
        with anyio.fail_after(timeout):
            answer = await assessor(request)
        return None if answer is None else msgspec.convert(msgspec.to_builtins(answer), Assessment)
    except Exception as error:
        log.warning("the assessor failed (%s), so the call is rated HIGH", type(error).__name__)
        return Assessment(risk="HIGH")


def is_clean(review: Review | None) -> bool:
    """Return whether a review may release a call: it is an ALLOW, and is not rated CRITICAL."""
    return review is not None and review.decision == "ALLOW" and review.risk_level != "CRITICAL"


def countdown(config: ApprovalConfig, risk: Risk) -> float:
    """Return for how many seconds a prompt about a call of this risk waits before it rejects."""
    by_risk = {
        "LOW": config.low_countdown_ms,
        "MEDIUM": config.medium_countdown_ms,
        "HIGH": config.high_countdown_ms,
    }
    return by_risk[risk] / 1000


def objection(outcome: Review | NoReview) -> str:
    """Word on one line why this is no clean ALLOW. The words may quote the call, so never store them."""
    if isinstance(outcome, NoReview):
        return str(outcome)
    said = "rated it CRITICAL" if outcome.decision == "ALLOW" else f"answered {outcome.decision}"
    printable = "".join(c if c.isprintable() else " " for c in outcome.reason[: 2 * _MAX_REASON])
    reason = " ".join(printable.split()).replace('"', "'")
    if len(reason) > _MAX_REASON:
        reason = reason[: _MAX_REASON - 1] + "…"
    return f'the reviewer {said}: "{reason}"' if reason else f"the reviewer {said}"


async def seek_review(
    reviewer: Reviewer, config: ApprovalConfig, request: ReviewRequest
) -> Review | NoReview:
    """Return a review, or why the last attempt gave none. All attempts end before the call's countdown."""
    if not _can_be_shown_whole(request.arguments):
        return NoReview("too-long")
    seconds = countdown(config, request.risk)
    deadline = anyio.current_time() + max(seconds - _LEFT_TO_HUMAN, seconds / 2)
    for retries_left in range(config.review_retries, -1, -1):
        try:
            with anyio.fail_after(min(config.review_timeout_ms / 1000, deadline - anyio.current_time())):
                return _validated(await reviewer(request))
        except Exception as error:
            failure = _as_failure(error)
            # Only the error's type is logged, since its message could quote the call.
            kind = f" ({type(error).__name__})" if failure.outcome.why == "error" else ""
            log.warning("%s%s", failure.outcome, kind)
        wait = _RETRY_AFTER if failure.retry_after is None else failure.retry_after
        if not (failure.transient and retries_left and anyio.current_time() + wait < deadline):
            break
        await anyio.sleep(wait)
    return failure.outcome


def _can_be_shown_whole(arguments: object) -> bool:
    """Return whether the arguments are JSON of a size to review. A cut could hide the part that matters."""
    try:
        return len(msgspec.json.encode(arguments).decode()) <= MAX_ARGUMENT_CHARS
    except (TypeError, ValueError):
        return False


def _as_failure(error: Exception) -> ReviewFailed:
    """Return any reviewer's error as a `ReviewFailed`. A timeout or a host's own error is worth a retry."""
    if isinstance(error, ReviewFailed):
        return error
    wait = getattr(error, "retry_after", None)
    wait = wait if isinstance(wait, int | float) and wait >= 0 else None
    why: NoReviewCause = "timeout" if isinstance(error, TimeoutError) else "error"
    return ReviewFailed(why, transient=True, retry_after=wait)


def _validated(answer: object) -> Review:
    """Return the reviewer's answer as a valid `Review`, or raise that it is unclear.

    An unclear answer is final, since asking until it is clear would be asking until it is yes.
    """
    try:
        return msgspec.convert(msgspec.to_builtins(answer), Review)
    except (TypeError, ValueError, msgspec.ValidationError):
        raise ReviewFailed("unclear") from None
