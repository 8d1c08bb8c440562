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
    """The run whose tool is executing. An agent that starts inside it, in any framework, is a subagent."""
    return _enclosing.get()


def fresh_id() -> str:
    return secrets.token_hex(16)


def require_owner(owner: object) -> Owner:
    if not isinstance(owner, Owner):
        raise HabitusError("invalid-input", "an adapter needs the owner's handle, from app.user(name)")
    return owner


def only_text(content: object) -> str | None:
    """What the owner typed, or None if there are several text blocks, since any one may be theirs."""
    blocks = [content] if isinstance(content, str) else content if isinstance(content, Sequence) else ()
    texts = [
        block if isinstance(block, str) else block.get("text")
        for block in blocks
        if isinstance(block, str) or (isinstance(block, Mapping) and _is_typed(block))
    ]
    return texts[0] if len(texts) == 1 and isinstance(texts[0], str) else None


def _is_typed(block: Mapping[str, object]) -> bool:
    """Whether a block is plain text. LangChain's older attachments differ only by a `source_type`."""
    return block.get("type") in ("text", "input_text") and "source_type" not in block


def usable_id(id: object) -> str | None:
    """A provider's id for a reply, or None if it is missing or too long."""
    try:
        return label(id, "id")
    except HabitusError:
        return None


@dataclass
class Run:
    """One run of an agent. It holds no text, and another process can rebuild it from `session` and `turn`."""

    owner: Owner
    session: str
    turn: str | None = None
    from_owner: bool = True
    subagent: bool = False
    persistent_shell: bool = False
    _tools: ModelTools | None = None

    @classmethod
    def of(cls, owner: object, session: str, turn: str | None = None, from_owner: bool = True) -> "Run":
        """Make a run. A subagent's joins the root session, and its prompt is not taken for the owner's."""
        if parent := enclosing():
            return cls(require_owner(owner), parent.session, from_owner=False, subagent=True)
        return cls(require_owner(owner), session, turn, from_owner)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the `enclosing` run of whatever starts inside the block."""
        token = _enclosing.set(self)
        try:
            yield
        finally:
            _enclosing.reset(token)

    async def begin(self, text: str | None, id: str, reply_to: str | None = None) -> str | None:
        """Begin the turn. If the message is a command, give its reply: the model is then not to be called."""
        self.turn, self._tools = None, None
        if text is not None and self.from_owner:
            return await self._admit(text, id, reply_to, True)
        if not self.subagent:
            # Begun only so that the owner can correct its reply. A delivery sink or the policy may refuse it.
            with suppress(HabitusError):
                await self._admit("", id, None, False)
        return None

    async def _admit(self, text: str, id: str, reply_to: str | None, from_owner: bool) -> str | None:
        begin = partial(self.owner.begin_turn, text, reply_to=reply_to, from_owner=from_owner)
        try:
            turn = await begin(id=id)
        except HabitusError as error:
            if error.code != "idempotency-conflict":
                raise
            turn = await begin(id=fresh_id())  # an edited message keeps its id
        if turn.reply is None and not turn.degraded:
            self.turn = turn.id
        return turn.reply

    async def overlay(self) -> str:
        if self.turn:
            with _ignoring(
                "not-found"
            ):  # a resumed run may name a turn that never began here, or has aged out
                return (await self.owner.turn(self.turn).overlay(session=self.session)).text
        return (await self.owner.overlay()).text

    async def complete(self, reply_id: str | None) -> Offer | None:
        """Complete the turn, and give its offer. One that is answered twice keeps its first reply."""
        if self.turn:
            refused = () if self.from_owner else ("policy-denied",)  # as in `begin`
            with _ignoring("not-found", "idempotency-conflict", *refused):
                return (await self.owner.turn(self.turn).complete(reply_id=usable_id(reply_id))).offer
        return None

    @property
    def gate(self) -> Gate:
        return Gate(self.owner, self.session, self.persistent_shell)

    @property
    def tools(self) -> ModelTools:
        self._tools = self._tools or self.owner.model_tools()
        return self._tools


def hand_over(
    offer: Offer | None, on_offer: Callable[..., object] | None, *context: object
) -> Coroutine[Any, Any, None]:
    """Calls `on_offer` at once, on this thread, and gives what is left to await if it is async."""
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
    """A failure of `on_offer` must not cost the owner a reply that is already written."""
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
    try:
        yield
    except HabitusError as error:
        if error.code not in codes:
            raise


@dataclass(frozen=True)
class Lookups(Generic[C]):
    """How an agent that serves many users finds the one of this call, from the framework's context."""

    owner: Callable[[C], Owner]
    session: Callable[[C], str] | None
    cwd: Callable[[C], Cwd] | None
    from_owner: Callable[[C], bool] | None
    reply_to: Callable[[C], str | None] | None

    def __post_init__(self) -> None:
        for name, lookup in vars(self).items():
            if not callable(lookup) and (lookup is not None or name == "owner"):
                raise HabitusError("invalid-input", f"{name} must be a function of the run's context")

    def run(self, context: C, session: str, turn: str | None = None) -> Run:
        return Run.of(
            self.owner(context),
            self.session(context) if self.session else session,
            turn,
            self.from_owner is None or self.from_owner(context) is True,
        )

    def replied_to(self, context: C) -> str | None:
        return self.reply_to(context) if self.reply_to else None
