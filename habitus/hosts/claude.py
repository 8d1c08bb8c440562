"""The Claude Agent SDK adapter: a `ClaudeSDKClient` for one owner. It needs the `claude` extra."""

import uuid
from collections.abc import AsyncIterable, AsyncIterator, Callable, Collection, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    Message,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
    SdkMcpTool,
    SystemMessage,
    TextBlock,
    Transport,
    create_sdk_mcp_server,
)

from habitus_codecs.approvals import By
from habitus_codecs.call import Effect
from habitus_codecs.identity import flag

from .. import HabitusError, ModelTools, Offer, Owner, ToolSpec
from .._agents.overlay import REPLACES, WITHDRAWN
from ._claude_calls import LABEL, Permissions
from ._effects import ToolEffects
from ._run import Run, call_tool, fresh_id, hand_over, only_text, usable_id

__all__ = ["LearningClient", "answered"]

R = TypeVar("R", PermissionResultAllow, PermissionResultDeny)

_SERVER = "habitus"


def answered(result: R, *, by: By, always: bool = False) -> R:
    """Label your `can_use_tool` result with who really gave it. Only a human's answer teaches anything.

    With `always`, their yes means "always allow this", and their no "always ask about this".
    """
    labelled = copy(result)
    vars(labelled)[LABEL] = by, flag(always, "always")
    return labelled


class LearningClient(ClaudeSDKClient):
    """A `ClaudeSDKClient` that learns for one owner.

    Habitus answers `options.can_use_tool` where it can, and leaves the other calls to your callback.
    To resume after a deferred call, pass the paused result's `user_message_uuid` as `turn`.
    `effects` states tools' effects by name, and `trusted` holds the keys of `options.mcp_servers` whose
    annotations are believed.
    """

    def __init__(
        self,
        owner: Owner,
        options: ClaudeAgentOptions | None = None,
        transport: Transport | None = None,
        *,
        model_tools: bool = False,
        turn: str | None = None,
        on_offer: Callable[[Offer], object] | None = None,
        effects: Mapping[str, Effect] | None = None,
        trusted: Collection[str] = (),
    ) -> None:
        options = options or ClaudeAgentOptions()
        self._run = Run.of(owner, fresh_id(), turn)
        self._on_offer = on_offer
        self._permissions = Permissions(
            self._run, options, ToolEffects(effects, trusted), self.get_mcp_status
        )
        # This is the id of the model's latest reply, until the next message is sent.
        self._last_reply: str | None = None
        # This is the turn that waits on a deferred call.
        self._paused_turn = self._run.turn
        # These hold the turn, or the command's reply, of each message id until a result names that id.
        self._open_turns: dict[str, str] = {}
        self._command_replies: dict[str, str] = {}
        # This is the latest overlay in the model's context: "" if it has none, and None if we cannot know.
        self._shown: str | None = None if options.resume or options.continue_conversation else ""

        options = self._with_overlay_hooks(self._permissions.installed(options))
        super().__init__(self._with_tools(options) if model_tools else options, transport)

    def _with_overlay_hooks(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        """Return the options with `_give_overlay` on each event that comes before a model request."""
        hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
        for event in ("UserPromptSubmit", "PostToolBatch", "SessionStart", "SubagentStart"):
            hooks[event] = [*hooks.get(event, ()), HookMatcher(hooks=[self._give_overlay])]
        return replace(options, hooks=hooks)

    def _with_tools(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        """Return the options with an in-process MCP server that offers the preference tools."""
        if not isinstance(options.mcp_servers, dict):
            raise HabitusError("invalid-input", "model_tools needs options.mcp_servers to be a dict")
        specs = ModelTools.specs()
        self._permissions.own_tools = {f"mcp__{_SERVER}__{spec.name}" for spec in specs}
        server = create_sdk_mcp_server(_SERVER, tools=[self._tool(spec) for spec in specs])
        return replace(options, mcp_servers={**options.mcp_servers, _SERVER: server})

    def _tool(self, spec: ToolSpec) -> SdkMcpTool[Any]:
        """Make the MCP tool that runs one preference tool for this client's owner."""

        async def call(arguments: dict[str, Any]) -> dict[str, Any]:
            text = await call_tool(self._run.tools, spec.name, arguments)
            return {"content": [{"type": "text", "text": text}]}

        return SdkMcpTool(spec.name, spec.description, spec.parameters, call)

    async def connect(self, prompt: str | AsyncIterable[dict[str, Any]] | None = None) -> None:
        """Connect as the SDK's client does. A `prompt` is taken to be the owner's."""
        if prompt is None:
            await super().connect()
        elif isinstance(prompt, str):
            await super().connect()
            await self.query(prompt)
        else:
            await super().connect(self._admit(prompt, from_owner=True, reply_to=None))

    async def query(
        self,
        prompt: str | AsyncIterable[dict[str, Any]],
        session_id: str = "default",
        *,
        from_owner: bool = True,
        reply_to: str | None = None,
    ) -> None:
        """Send a prompt, and begin its turn. If this is cancelled, the turn stays open and teaches nothing.

        Set `from_owner` to False for a prompt that the owner did not type. `reply_to` is the `uuid` of the
        `ResultMessage` that it answers, and defaults to the latest.
        """
        messages = _as_stream(prompt) if isinstance(prompt, str) else prompt
        await super().query(self._admit(messages, from_owner=from_owner, reply_to=reply_to), session_id)

    async def _admit(
        self, messages: AsyncIterable[dict[str, Any]], *, from_owner: bool, reply_to: str | None
    ) -> AsyncIterator[dict[str, Any]]:
        """Pass messages on to the CLI, and begin a turn for each of the user's.

        The prompt hook cannot begin turns, since it also fires for the CLI's own notices.
        """
        async for message in messages:
            if message.get("type") != "user" or message.get("parent_tool_use_id"):
                yield message
                continue
            id = message.get("uuid") or str(uuid.uuid4())
            is_typed = from_owner and _is_from_a_person(message)
            text = only_text(message["message"].get("content")) if is_typed else None
            answered_reply = reply_to or self._last_reply
            self._last_reply = None
            if (reply := await self._run.begin(text, id, answered_reply)) is not None:
                # A stand-in, which the hook blocks, keeps the reply in its place among the CLI's messages.
                # The command itself must not go: the CLI has a /feedback of its own.
                self._command_replies[id] = reply
                message = {**message, "message": {"role": "user", "content": id}}
            elif self._run.turn:
                self._open_turns[id] = self._run.turn
            yield {**message, "uuid": id}

    async def _give_overlay(self, data: Any, call_id: str | None, context: object) -> Any:
        """Add the overlay to the model's context if it has changed, as a hook before each model request.

        The hook also blocks the stand-in that `_admit` sends for a command.
        """
        event = data["hook_event_name"]
        self._permissions.follow_session(data)
        if data.get("prompt") in self._command_replies:
            return {"decision": "block", "reason": "habitus"}
        if data.get("agent_id"):  # A subagent has a context of its own.
            overlay = await self._run.overlay() if event == "SubagentStart" else ""
            return _context(event, overlay) if overlay else {}
        if event == "SessionStart":  # The context was compacted or cleared.
            self._doubt_the_context()
        overlay = await self._run.overlay()
        if overlay == self._shown:
            return {}
        self._shown = overlay
        return _context(event, overlay)

    def _doubt_the_context(self) -> None:
        """Have the overlay sent again at the next request, since the model may have lost the last one."""
        if self._shown != "":
            self._shown = None

    async def receive_messages(self) -> AsyncIterator[Message]:
        """Yield the CLI's messages, and the replies to commands. Reading a result completes its turn."""
        async for message in super().receive_messages():
            for passed in await self._follow(message):
                yield passed

    async def _receive_until_idle(self, query: Any) -> AsyncIterator[Message]:
        """Do what `receive_messages` does. The SDK reads from here with `wait_for_background_agents`."""
        async for message in super()._receive_until_idle(query):
            for passed in await self._follow(message):
                yield passed

    async def _follow(self, message: Message) -> list[Message]:
        """Return the messages that the application gets in place of one of the CLI's.

        The notice that we blocked a command's stand-in is dropped. A result ends its turns, and has the
        replies to its commands put before it.
        """
        if isinstance(message, SystemMessage) and self._command_replies:
            outcome = message.data.get("prompt_submit_outcome") or {}
            return [] if outcome.get("reason") == "habitus" else [message]
        if not isinstance(message, ResultMessage):
            return [message]
        replies = [
            self._command_replies.pop(id)
            for id in message.user_message_uuids or ()
            if id in self._command_replies
        ]
        await self._end_turns(message, after_command=bool(replies))
        if replies and not message.num_turns:
            message = replace(message, result="\n\n".join(replies))
        return [*(AssistantMessage([TextBlock(reply)], "habitus") for reply in replies), message]

    def _take_turns(self, result: ResultMessage) -> list[str]:
        """Remove and return the turns that a result ends.

        The result of a resumed call names no message, and ends the turn that was paused.
        """
        ids = result.user_message_uuids or ()
        if self._paused_turn and not ids and result.origin is None:
            paused, self._paused_turn = self._paused_turn, None
            return [paused]
        return [self._open_turns.pop(id) for id in ids if id in self._open_turns]

    async def _end_turns(self, result: ResultMessage, *, after_command: bool) -> None:
        """Complete a result's turns if it succeeded, or pause the last one if it deferred a call."""
        turns = self._take_turns(result)
        if result.deferred_tool_use:
            self._paused_turn = turns[-1] if turns else None
            await self._permissions.defer(result.deferred_tool_use)
        elif result.terminal_reason == "completed" and not result.is_error:
            for turn in turns:
                offer = await replace(self._run, turn=turn).complete(result.uuid)
                await hand_over(offer, self._on_offer)
            self._last_reply = usable_id(result.uuid) if turns and not after_command else None
        elif not after_command:
            self._doubt_the_context()  # The CLI may drop the context of a blocked or failed prompt.


def _context(event: str, overlay: str) -> dict[str, object]:
    """Return the hook output that replaces the model's overlay, or withdraws it if `overlay` is empty."""
    news = REPLACES + overlay if overlay else WITHDRAWN
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": news}}


def _is_from_a_person(message: dict[str, Any]) -> bool:
    """Whether a person typed the message. The SDK marks other text by its origin, or by a flag."""
    origin = (message.get("origin") or {}).get("kind", "human")
    return origin == "human" and not any(map(message.get, ("client_composed", "isSynthetic")))


async def _as_stream(text: str) -> AsyncIterator[dict[str, Any]]:
    """Yield a prompt as the one message of a stream."""
    yield {"type": "user", "message": {"role": "user", "content": text}, "parent_tool_use_id": None}
