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
from ._effects import Effects
from ._run import Run, call_tool, fresh_id, hand_over, only_text, usable_id

__all__ = ["LearningClient", "answered"]

R = TypeVar("R", PermissionResultAllow, PermissionResultDeny)

_SERVER = "habitus"


def answered(result: R, *, by: By, always: bool = False) -> R:
    """Your `can_use_tool` result, with who really gave it. Only a human's teaches anything.

    With `always`, their yes means "always allow this", and their no "always ask about this".
    """
    labelled = copy(result)
    vars(labelled)[LABEL] = by, flag(always, "always")
    return labelled


class LearningClient(ClaudeSDKClient):
    """Habitus answers `options.can_use_tool` where it can, and leaves the other calls to yours.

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
        self._last_reply: str | None = None  # the model's, if nothing has been said since
        self._on_offer = on_offer
        self._permissions = Permissions(self._run, options, Effects(effects, trusted), self.get_mcp_status)
        self._paused = self._run.turn
        self._turns: dict[str, str] = {}  # by message id, until a result names it
        self._replies: dict[str, str] = {}  # to commands, likewise
        # The overlay that the model's context ends with. None: it may hold any.
        self._shown: str | None = None if options.resume or options.continue_conversation else ""

        options = self._permissions.installed(options)
        hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
        for event in ("UserPromptSubmit", "PostToolBatch", "SessionStart", "SubagentStart"):
            hooks[event] = [*hooks.get(event, ()), HookMatcher(hooks=[self._give_overlay])]
        options = replace(options, hooks=hooks)
        super().__init__(self._with_tools(options) if model_tools else options, transport)

    def _with_tools(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        if not isinstance(options.mcp_servers, dict):
            raise HabitusError("invalid-input", "model_tools needs options.mcp_servers to be a dict")
        specs = ModelTools.specs()
        self._permissions.own_tools = {f"mcp__{_SERVER}__{spec.name}" for spec in specs}
        server = create_sdk_mcp_server(_SERVER, tools=[self._tool(spec) for spec in specs])
        return replace(options, mcp_servers={**options.mcp_servers, _SERVER: server})

    def _tool(self, spec: ToolSpec) -> SdkMcpTool[Any]:
        async def call(arguments: dict[str, Any]) -> dict[str, Any]:
            text = await call_tool(self._run.tools, spec.name, arguments)
            return {"content": [{"type": "text", "text": text}]}

        return SdkMcpTool(spec.name, spec.description, spec.parameters, call)

    async def connect(self, prompt: str | AsyncIterable[dict[str, Any]] | None = None) -> None:
        await super().connect(
            None if prompt is None or isinstance(prompt, str) else self._admit(prompt, True, None)
        )
        if isinstance(prompt, str):
            await self.query(prompt)

    async def query(
        self,
        prompt: str | AsyncIterable[dict[str, Any]],
        session_id: str = "default",
        *,
        from_owner: bool = True,
        reply_to: str | None = None,
    ) -> None:
        """Set `from_owner` to False for a prompt that the owner did not type.

        `reply_to` is the `uuid` of the `ResultMessage` that it answers, and defaults to the latest.
        """
        messages = _one(prompt) if isinstance(prompt, str) else prompt
        await super().query(self._admit(messages, from_owner, reply_to), session_id)

    async def _admit(
        self, messages: AsyncIterable[dict[str, Any]], from_owner: bool, reply_to: str | None
    ) -> AsyncIterator[dict[str, Any]]:
        """Begin a turn for each message. The prompt hook cannot: it also fires for the CLI's own notices."""
        async for message in messages:
            if message.get("type") != "user" or message.get("parent_tool_use_id"):
                yield message
                continue
            id = message.get("uuid") or str(uuid.uuid4())
            text = (
                only_text(message["message"].get("content")) if from_owner and _is_humans(message) else None
            )
            answers, self._last_reply = reply_to or self._last_reply, None
            if (reply := await self._run.begin(text, id, answers)) is not None:
                # A stand-in, which the hook blocks, keeps the reply in its place among the CLI's messages.
                # The command itself must not go: the CLI has a /feedback of its own.
                self._replies[id] = reply
                message = {**message, "message": {"role": "user", "content": id}}
            elif self._run.turn:
                self._turns[id] = self._run.turn
            yield {**message, "uuid": id}

    async def _give_overlay(self, data: Any, call_id: str | None, context: object) -> Any:
        """The hook that runs before each model request. It also blocks the stand-in for a command."""
        event = data["hook_event_name"]
        self._permissions.follow_session(data)
        if data.get("prompt") in self._replies:
            return {"decision": "block", "reason": "habitus"}
        if data.get("agent_id"):  # a subagent has a context of its own
            overlay = await self._run.overlay() if event == "SubagentStart" else ""
            return _context(event, overlay) if overlay else {}
        if event == "SessionStart" and self._shown != "":  # after a compaction or /clear
            self._shown = None
        overlay = await self._run.overlay()
        if overlay == self._shown:
            return {}
        self._shown = overlay
        return _context(event, overlay)

    async def receive_messages(self) -> AsyncIterator[Message]:
        async for message in super().receive_messages():
            for passed in await self._follow(message):
                yield passed

    async def _receive_until_idle(self, query: Any) -> AsyncIterator[Message]:
        # With `wait_for_background_agents`, `receive_response` reads here and not from `receive_messages`.
        async for message in super()._receive_until_idle(query):
            for passed in await self._follow(message):
                yield passed

    async def _follow(self, message: Message) -> list[Message]:
        """The messages that the application gets in place of this one."""
        if isinstance(message, SystemMessage) and self._replies:
            outcome = message.data.get("prompt_submit_outcome") or {}
            return [] if outcome.get("reason") == "habitus" else [message]
        if not isinstance(message, ResultMessage):
            return [message]
        replies = [self._replies.pop(id) for id in message.user_message_uuids or () if id in self._replies]
        await self._end_turns(message, after_command=bool(replies))
        if replies and not message.num_turns:
            message = replace(message, result="\n\n".join(replies))
        return [*(AssistantMessage([TextBlock(reply)], "habitus") for reply in replies), message]

    def _take_turns(self, result: ResultMessage) -> list[str]:
        """The turns that a result ends. That of a resumed call names no message, and ends the paused turn."""
        ids = result.user_message_uuids or ()
        if self._paused and not ids and result.origin is None:
            paused, self._paused = self._paused, None
            return [paused]
        return [self._turns.pop(id) for id in ids if id in self._turns]

    async def _end_turns(self, result: ResultMessage, *, after_command: bool) -> None:
        turns = self._take_turns(result)
        if result.deferred_tool_use:
            self._paused = turns[-1] if turns else None
            await self._permissions.defer(result.deferred_tool_use)
        elif result.terminal_reason == "completed" and not result.is_error:
            for turn in turns:
                await hand_over(await replace(self._run, turn=turn).complete(result.uuid), self._on_offer)
            self._last_reply = usable_id(result.uuid) if turns and not after_command else None
        elif not after_command and self._shown != "":
            self._shown = None  # the context of a blocked or failed prompt may have been dropped


def _context(event: str, overlay: str) -> dict[str, object]:
    news = REPLACES + overlay if overlay else WITHDRAWN
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": news}}


def _is_humans(message: dict[str, Any]) -> bool:
    """The SDK's `client_composed` is for text that the end user did not type."""
    origin = (message.get("origin") or {}).get("kind", "human")
    return origin == "human" and not any(map(message.get, ("client_composed", "isSynthetic")))


async def _one(text: str) -> AsyncIterator[dict[str, Any]]:
    yield {"type": "user", "message": {"role": "user", "content": text}, "parent_tool_use_id": None}
