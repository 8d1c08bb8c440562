"""The pydantic-ai adapter: one capability. It needs the `pydantic-ai` extra."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, get_args

from pydantic_ai import (
    AgentRunResult,
    ApprovalRequired,
    CallToolsNode,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    RunContext,
    Tool,
    ToolApproved,
    ToolDefinition,
    ToolDenied,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls, WrapRunHandler
from pydantic_ai.exceptions import SkipModelRequest, ToolFailed
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.result import FinalResult
from pydantic_core import to_jsonable_python
from pydantic_graph import End

from habitus_codecs.call import Effect

from .. import HabitusError, ModelTools, Offer, Owner, ToolSpec
from .._approvals.calls import Cwd
from ._effects import Effects, Hints
from ._gate import Answer, ToolUse, is_forbidden, refusal, to_the_end
from ._run import Lookups, Run, call_tool, fresh_id, hand_over, only_text, usable_id

__all__ = ["Learning"]

Context = RunContext[Any]


class Learning(AbstractCapability[Any]):
    """If you answer approvals inline, pass your `HandleDeferredToolCalls` as `approvals` and do not list it.

    `owner`, `session`, `cwd`, `from_owner` and `reply_to` are functions of the `RunContext`. `session`
    defaults to the conversation's id, and `cwd` to the directory of the run's workspace, or else to the
    owner's. A reply's id is its `run_id`, and `reply_to` defaults to the latest in the history.

    `effects` states tools' effects by name, and `trusted` holds the `id` of each toolset whose annotations
    are believed. With a person's answer, `metadata={call_id: {"always": True}}` makes it their standing word.
    """

    _run: Run
    _reply: str | None  # to a command, which the model never sees
    _screened: set[str]  # the calls that reached a tool's function

    def __init__(
        self,
        owner: Callable[[Context], Owner],
        *,
        approvals: HandleDeferredToolCalls[Any] | None = None,
        session: Callable[[Context], str] | None = None,
        cwd: Callable[[Context], Cwd] | None = None,
        from_owner: Callable[[Context], bool] | None = None,
        reply_to: Callable[[Context], str | None] | None = None,
        on_offer: Callable[[Context, Offer], object] | None = None,
        persistent_shell: bool = False,
        model_tools: bool = False,
        effects: Mapping[str, Effect] | None = None,
        trusted: Collection[str] = (),
    ) -> None:
        self._lookups, self._offers_tools = Lookups(owner, session, cwd, from_owner, reply_to), model_tools
        self._approvals, self._on_offer, self._persistent_shell = approvals, on_offer, persistent_shell
        self._effects = Effects(effects, trusted)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: Context) -> "Learning":
        mine = copy(self)
        mine._run = self._lookups.run(ctx, ctx.conversation_id or fresh_id())
        mine._run.persistent_shell = self._persistent_shell
        mine._reply, mine._screened = None, set()
        return mine

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if not self._offers_tools:
            return None
        return FunctionToolset([self._tool(spec) for spec in ModelTools.specs()])

    def _tool(self, spec: ToolSpec) -> Tool[Any]:
        async def call(**arguments: object) -> str:
            return await call_tool(self._run.tools, spec.name, arguments)

        return Tool.from_schema(call, spec.name, spec.description, spec.parameters)

    async def wrap_run(self, ctx: Context, *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        with self._run.active():
            result = await handler()
        if self._finished(result):
            await hand_over(await self._run.complete(result.run_id), self._on_offer, ctx)
        return result

    @staticmethod
    def _finished(result: AgentRunResult[Any]) -> bool:
        answered = any(isinstance(message, ModelResponse) for message in result.new_messages())
        return answered and not isinstance(result.output, DeferredToolRequests)

    async def before_run(self, ctx: Context) -> None:
        id = ctx.run_id or fresh_id()
        reply_to = self._lookups.replied_to(ctx) or _last_reply(ctx.messages)
        if ctx.prompt is not None:
            self._reply = await self._run.begin(_text(ctx.prompt), id, reply_to)
        elif opening := _opening(ctx.messages):
            request, prompt = opening
            if request is ctx.messages[-1]:  # how a UI passes a new message, and how a failed run is retried
                self._reply = await self._run.begin(_text(prompt.content), request.run_id or id, reply_to)
            elif not self._run.subagent:
                self._run.turn = request.run_id

    async def before_model_request(
        self, ctx: Context, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._reply is not None:
            # A stream would parse any text as the structured output, so there it is added later.
            structured = request_context.model_request_parameters.output_object is not None
            raise SkipModelRequest(
                ModelResponse([] if structured else [TextPart(self._reply)], model_name="habitus")
            )
        return request_context

    async def prepare_model_request(
        self, ctx: Context, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # What this hook adds stays out of the history, where a forget could not reach it.
        if not (overlay := await self._run.overlay()):
            return request_context
        parameters = request_context.model_request_parameters
        parts = [*(parameters.instruction_parts or ()), InstructionPart(overlay, dynamic=True)]
        return replace(request_context, model_request_parameters=replace(parameters, instruction_parts=parts))

    async def wrap_node_run(self, ctx: Context, *, node: Any, handler: Any) -> Any:
        # A command may come with answers to paused calls. The node that runs those is not its reply.
        if self._reply is not None and isinstance(node, CallToolsNode) and not node.tool_call_results:
            node.model_response.parts = [TextPart(self._reply)]
            return End(FinalResult(self._reply))  # it need not fit the agent's output type or validators
        return await handler(node)

    async def before_node_run(self, ctx: Context, *, node: Any) -> Any:
        if isinstance(node, CallToolsNode) and node.tool_call_results:  # a resumed run brings its answers
            answers = DeferredToolResults(
                approvals={
                    id: result
                    for id, result in node.tool_call_results.items()
                    if isinstance(result, ToolApproved | ToolDenied)
                },
                metadata=node.tool_call_metadata or {},
                answered_by=node.tool_call_answered_by or {},
            )
            await to_the_end(self._report(ctx, node.model_response.tool_calls, answers))
        return node

    async def before_tool_execute(
        self, ctx: Context, *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """Every call comes by here just before it runs, whether or not it was asked about."""
        self._screened.add(call.tool_call_id)
        validated = to_jsonable_python(args, serialize_unknown=True, bytes_mode="base64")
        use = await self._use(ctx, call, validated)
        # Another hook may have rewritten a value, and then the rules must see what will really run too.
        readings = [use] if use.args == validated else [use, replace(use, args=validated)]
        objection = await self._run.gate.screen(*readings)
        if objection is None or (ctx.tool_call_approved and not is_forbidden(objection)):
            return args
        if objection.verdict == "deny" or not self._can_ask(ctx):
            raise ToolFailed(refusal(objection))
        raise ApprovalRequired

    def _can_ask(self, ctx: Context) -> bool:
        return self._approvals is not None or (ctx.agent is not None and _can_pause(ctx.agent.output_type))

    async def handle_deferred_tool_calls(
        self, ctx: Context, *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        """Settle the calls that need no person, and put the rest to the application's inline handler."""
        settled = await self._settle(ctx, requests)
        results = DeferredToolResults()
        if self._approvals and (rest := requests.remaining(settled)):
            answers = await self._approvals.handle_deferred_tool_calls(ctx, requests=rest)
            if answers:
                await to_the_end(self._report(ctx, rest.approvals, answers))
                results.update(answers)
        results.update(settled)
        return results if results.approvals or results.calls else None

    async def _settle(self, ctx: Context, requests: DeferredToolRequests) -> DeferredToolResults:
        settled = DeferredToolResults()
        for call in requests.calls:  # the application runs these itself, so this is the last look at them
            if call.tool_call_id not in self._screened:
                use = await self._use(ctx, call, requests.validated_args.get(call.tool_call_id))
                if objection := await self._run.gate.screen(use):
                    settled.calls[use.id] = ToolFailed(refusal(objection))
        for call in requests.approvals:
            id = call.tool_call_id
            check = await self._run.gate.check(await self._use(ctx, call, requests.validated_args.get(id)))
            if check.verdict == "ask":  # changed in place, since the run ends with this very object
                requests.metadata[id] = {**requests.metadata.get(id, {}), "habitus_reason": check.reason}
            else:
                settled.approvals[id] = True if check.verdict == "allow" else ToolDenied(refusal(check))
                settled.answered_by[id] = "learned" if check.learned else "policy"
        return settled

    async def _report(
        self, ctx: Context, calls: Sequence[ToolCallPart], results: DeferredToolResults
    ) -> None:
        """Report the answers. A call that a rule now denies is stopped later, by `before_tool_execute`."""
        outcomes, answers = results.to_tool_call_results(), []
        for call in calls:
            id = call.tool_call_id
            if isinstance(outcome := outcomes.get(id), ToolApproved | ToolDenied):
                answer = Answer(
                    allowed=isinstance(outcome, ToolApproved),
                    by=results.answered_by.get(id),
                    always=results.metadata.get(id, {}).get("always"),
                    edited=isinstance(outcome, ToolApproved) and outcome.override_args is not None,
                )
                # An answer comes without the call's defaults, and before a resumed run knows its tools.
                use = replace(await self._use(ctx, call, None), is_partial=True)
                answers.append((use, answer))
        await self._run.gate.report(answers)

    async def _use(self, ctx: Context, call: ToolCallPart, validated: dict[str, Any] | None) -> ToolUse:
        # The validated arguments add the defaults, but mask secrets and drop excluded fields.
        args = {**(validated or {}), **call.args_as_dict()}
        effect = self._effect(ctx, call.tool_name)
        return ToolUse(call.tool_name, args, call.tool_call_id, await self._cwd(ctx), effect)

    def _effect(self, ctx: Context, name: str) -> Effect | None:
        tool = ctx.tools.get(name)
        if tool is None or tool.annotations is None:
            return self._effects.of(name)
        hints = Hints(tool.annotations.read_only, tool.annotations.destructive, tool.annotations.idempotent)
        return self._effects.of(name, hints, [tool.toolset_id])

    async def _cwd(self, ctx: Context) -> Cwd:
        if self._lookups.cwd:
            return self._lookups.cwd(ctx)
        start = await ctx.workspace.working_dir() if ctx.workspace.attached else None
        if start and self._persistent_shell:  # the shell began there, but may have moved since
            if os.path.realpath(start) != os.path.realpath(self._run.owner.scope.workspace):
                raise HabitusError("invalid-input", "persistent_shell needs cwd, or the owner's workspace")
            return None
        return start


def _can_pause(output_type: object) -> bool:
    """Whether `DeferredToolRequests` is among an agent's output types, which may be a list or a union."""
    members = output_type if isinstance(output_type, list | tuple) else get_args(output_type)
    return output_type is DeferredToolRequests or any(_can_pause(member) for member in members)


def _text(content: str | Sequence[object]) -> str | None:
    if isinstance(content, str):
        return content
    # A subclass, such as `StructuredContent`, and `metadata` both mark text that the application added.
    return only_text([b.content if type(b) is TextContent and b.metadata is None else b for b in content])


def _last_reply(messages: Sequence[ModelMessage]) -> str | None:
    last = next((m for m in reversed(messages) if isinstance(m, ModelResponse)), None)
    return (
        usable_id(last.run_id) if last and last.state == "complete" and last.model_name != "habitus" else None
    )


def _opening(messages: Sequence[ModelMessage]) -> tuple[ModelRequest, UserPromptPart] | None:
    """The message that began the latest turn. A tool can add a user prompt too, beside its return."""
    for message in reversed(messages):
        if isinstance(message, ModelRequest) and not any(
            isinstance(p, ToolReturnPart) for p in message.parts
        ):
            prompts = [part for part in message.parts if isinstance(part, UserPromptPart)]
            if prompts:
                return message, prompts[-1]
    return None
