"""What every adapter does with one run of an agent: its turn, its overlay, and the model's tools."""

import inspect
import json
import logging
import secrets
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from habitus_codecs.identity import label

from .. import HabitusError, ModelTools, Offer, Owner
from .._approvals.calls import Cwd
from ._gate import Gate

C = TypeVar("C")
log = logging.getLogger("habitus.hosts")

_enclosing: ContextVar["Run | None"] = ContextVar("habitus.hosts.run", default=None)


def enclosing() -> "Run | None":
    """Return the run whose tool is executing, if any. An agent that starts inside it is a subagent."""
    return _enclosing.get()


def fresh_id() -> str:
    return secrets.token_hex(16)


def require_owner(owner: object) -> Owner:
    """Return `owner` if it is an owner's handle, and otherwise raise an error that says how to get one."""
    if not isinstance(owner, Owner):
        raise HabitusError("invalid-input", "an adapter needs the owner's handle, from app.user(name)")
    return owner


def only_text(content: object) -> str | None:
    """Return the text of a message, given as a string or as a list of blocks. Attachments are left out.

    Return None if there are several text blocks, since we cannot tell which one the owner typed.
    """
    if isinstance(content, str):
        return content
    if not isinstance(content, Sequence):
        return None
    texts = [
        block if isinstance(block, str) else block.get("text")
        for block in content
        if isinstance(block, str) or (isinstance(block, Mapping) and _is_typed(block))
    ]
    return texts[0] if len(texts) == 1 and isinstance(texts[0], str) else None


def _is_typed(block: Mapping[str, object]) -> bool:
    """Whether a block is plain text. LangChain's older attachments differ only by a `source_type`."""
    return block.get("type") in ("text", "input_text") and "source_type" not in block


def usable_id(id: object) -> str | None:
    """Return a provider's id for a reply, or None if it is missing or too long."""
    try:
        return label(id, "id")
    except HabitusError:
        return None


@dataclass
class Run:
    """One run of an agent. It holds no text, and another process can rebuild it from `session` and `turn`.

    Attributes:
        turn: The id of the turn that the run answers, or None if no turn was begun.
        from_owner: Whether the owner typed the run's prompt.
        subagent: Whether the run started inside a tool of another run.
        persistent_shell: Whether the agent's shell keeps its directory between calls.
        model_tools: The preference tools of this run, once `tools` has made them.
    """

    owner: Owner
    session: str
    turn: str | None = None
    from_owner: bool = True
    subagent: bool = False
    persistent_shell: bool = False
    model_tools: ModelTools | None = None

    @classmethod
    def of(cls, owner: object, session: str, turn: str | None = None, *, from_owner: bool = True) -> "Run":
        """Make a run. Inside another run's tool it is a subagent's, which joins that run's session."""
        if parent := enclosing():
            return cls(require_owner(owner), parent.session, from_owner=False, subagent=True)
        return cls(require_owner(owner), session, turn=turn, from_owner=from_owner)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the `enclosing` run of whatever starts inside the block."""
        token = _enclosing.set(self)
        try:
            yield
        finally:
            _enclosing.reset(token)

    async def begin(self, text: str | None, id: str, reply_to: str | None = None) -> str | None:
        """Begin the turn for a message. `text` is None if the owner did not type it.

        If the message is a command, return its reply. The model is then not to be called.
        """
        self.turn, self.model_tools = None, None
        if text is not None and self.from_owner:
            return await self._admit(text, id, reply_to, from_owner=True)
        if not self.subagent:
            # This turn is no evidence. It is begun only so that the owner can correct its reply, so the
            # run goes on if a delivery sink or the policy refuses it.
            with suppress(HabitusError):
                await self._admit("", id, reply_to=None, from_owner=False)
        return None

    async def _admit(self, text: str, id: str, reply_to: str | None, *, from_owner: bool) -> str | None:
        """Begin a turn, and return a command's reply. Keep the turn's id if it can be completed later."""
        begin = partial(self.owner.begin_turn, text, reply_to=reply_to, from_owner=from_owner)
        try:
            turn = await begin(id=id)
        except HabitusError as error:
            if error.code != "idempotency-conflict":
                raise
            turn = await begin(id=fresh_id())  # The message was edited, and kept its id.
        if turn.reply is None and not turn.degraded:
            self.turn = turn.id
        return turn.reply

    async def overlay(self) -> str:
        """Return the overlay's text for the next model request, and let the turn note what it was shown."""
        if self.turn:
            # A resumed run may name a turn that never began here, or that has aged out.
            with _ignoring("not-found"):
                return (await self.owner.turn(self.turn).overlay(session=self.session)).text
        return (await self.owner.overlay()).text

    async def complete(self, reply_id: str | None) -> Offer | None:
        """Complete the turn, and return its offer. A turn that is answered twice keeps its first reply."""
        if self.turn:
            # As in `begin`, the policy may refuse a turn that is not the owner's.
            refused = () if self.from_owner else ("policy-denied",)
            with _ignoring("not-found", "idempotency-conflict", *refused):
                return (await self.owner.turn(self.turn).complete(reply_id=usable_id(reply_id))).offer
        return None

    @property
    def gate(self) -> Gate:
        """The way by which this run's tool calls reach its owner's approvals."""
        return Gate(self.owner, self.session, self.persistent_shell)

    @property
    def tools(self) -> ModelTools:
        """The model's preference tools. One set serves the whole run, which may try only one change."""
        self.model_tools = self.model_tools or self.owner.model_tools()
        return self.model_tools


def hand_over(
    offer: Offer | None, on_offer: Callable[..., object] | None, *context: object
) -> Coroutine[Any, Any, None]:
    """Call `on_offer(*context, offer)` now, and return a coroutine that awaits its result if it is async.

    The call is not left to the coroutine, which a sync host runs on the runtime's thread.
    """
    pending = None
    if offer and on_offer:
        with _sparing_the_reply():
            pending = on_offer(*context, offer)

    async def finish() -> None:
        if inspect.isawaitable(pending):
            with _sparing_the_reply():
                await pending

    return finish()


@contextmanager
def _sparing_the_reply() -> Iterator[None]:
    """Log and swallow a failure of `on_offer`, which must not cost the owner a finished reply."""
    try:
        yield
    except Exception as error:
        log.warning("on_offer failed (%s); the offer stays open", type(error).__name__)


async def call_tool(tools: ModelTools, name: str, arguments: Mapping[str, object]) -> str:
    """Run one of the model's tools. A refusal goes to the model as its result, and does not fail the run."""
    try:
        return json.dumps(await tools.call(name, arguments))
    except HabitusError as error:
        return json.dumps({"error": error.code, "message": error.message})


@contextmanager
def _ignoring(*codes: str) -> Iterator[None]:
    """Swallow a `HabitusError` that has one of these codes."""
    try:
        yield
    except HabitusError as error:
        if error.code not in codes:
            raise


@dataclass(frozen=True, kw_only=True)
class Lookups(Generic[C]):
    """The application's functions that find a run's owner, session and so on in the framework's context."""

    owner: Callable[[C], Owner]
    session: Callable[[C], str] | None
    cwd: Callable[[C], Cwd] | None
    from_owner: Callable[[C], bool] | None
    reply_to: Callable[[C], str | None] | None

    def __post_init__(self) -> None:
        """Refuse an option that is not a function. Only `owner` may not be left out."""
        for name, lookup in vars(self).items():
            is_left_out = lookup is None and name != "owner"
            if not (callable(lookup) or is_left_out):
                raise HabitusError("invalid-input", f"{name} must be a function of the run's context")

    def run(self, context: C, default_session: str, turn: str | None = None) -> Run:
        """Make the `Run` of the user whom this context belongs to."""
        return Run.of(
            self.owner(context),
            self.session(context) if self.session else default_session,
            turn,
            from_owner=self.from_owner is None or self.from_owner(context) is True,
        )

    def replied_to(self, context: C) -> str | None:
        """Return the id of the reply that this message answers, if the application says."""
        return self.reply_to(context) if self.reply_to else None
