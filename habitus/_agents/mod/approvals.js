// One call comes as three events: the CLI's verdict, its dialog, and who decided. This joins them.

import { ask, scope } from "./coprocess.js";
import { denial, isOwed, refuse, repay } from "./denials.js";
import launch from "./launch.js";

const MAX_CALLS = 256;
const ASKING_MODES = ["default", "acceptEdits"];
const ALLOWED = ["user_temporary", "user_permanent"];

const calls = new Map(); // by id, from the CLI's ask until its decision
let isAuto = false; // as of the latest prompt, or the latest call that reached the classifier
let hearsRecords = false;
let hasReported = false;

export function noteRecord() {
  hearsRecords = true;
}

// Every call passes here, in every mode, also one that the CLI would allow by itself. It only ever tightens.
export async function screen($, e, verdict) {
  if (verdict.decision === "deny") return verdict;
  const where = { ...(await scope($)), session: await $.session.id(), cwd: await $.session.cwd() };
  const call = { ...where, tool: e.tool, args: e.input };
  // A locked database makes each line before this one take a whole deadline.
  const reply = await ask($, { type: "screen", ...call, unattended: isAuto }, { patience: 3 });
  if (reply?.verdict === "deny") return { decision: "deny", reason: denial($, reply) };
  if (reply?.verdict !== "ask") {
    await noteAsk($, e, verdict, call);
    return verdict;
  }
  $.ui.log(reply.reason); // the dialog does not show a hook's reason
  const forced = { ...verdict, decision: "ask", reason: reply.reason };
  await noteAsk($, e, { ...forced, plugin: $.plugin.name }, call);
  return forced;
}

export function noteMode(mode) {
  isAuto = mode === "auto";
}

// `screen` is not told the mode. If auto mode began during this turn, its first call is screened again.
export async function judge($, e, next) {
  if (isAuto) return next(e);
  isAuto = true;
  const unjudged = { decision: "ask" };
  const verdict = await screen($, e, unjudged);
  return verdict === unjudged ? next(e) : verdict;
}

async function noteAsk($, e, verdict, call) {
  // A script's answers are reported in a person's words, so it is `approver` that tells them apart.
  if (verdict.decision !== "ask" || e.approver !== "person" || !e.tool_use_id) return;
  if ((await $.session.info()).isWorkspaceRemote) return; // its paths are another machine's
  calls.set(e.tool_use_id, {
    about: { ...call, id: e.tool_use_id },
    likeness: likeness(e.agentId, e.tool, e.input),
    isForced: Boolean(verdict.rule || verdict.hook || verdict.plugin || verdict.setting || verdict.ceiling),
  });
  if (calls.size > MAX_CALLS) calls.delete(calls.keys().next().value);
}

function likeness(agent, tool, input) {
  return JSON.stringify([agent ?? null, tool, input]);
}

export async function release($, e, next) {
  // The dialog has no call id. Like calls differ in nothing that matters, unless one is a forced ask.
  const shown = likeness(e.agent_id, e.tool_name, e.tool_input);
  const alike = [...calls.values()].filter((call) => call.likeness === shown);
  const call = alike.findLast((candidate) => !candidate.hasDialog);
  if (call) call.hasDialog = true;
  const others = await next(e);
  if (!call || !hearsRecords || others.decision || others.block || others.preventContinuation) return others;
  // Where the CLI offers no "don't ask again", it means to ask every time.
  const isRoutine =
    ASKING_MODES.includes(e.permission_mode) &&
    e.permission_suggestions?.length > 0 &&
    e.cwd === call.about.cwd &&
    !alike.some((candidate) => candidate.isForced);
  const isOpen = () => calls.has(call.about.id) && !next.signal.aborted;
  if (!isRoutine || !(await repay($)) || !isOpen()) return others;

  call.isChecked = true;
  const reply = await ask($, { type: "check", ...call.about });
  if (!reply?.ok || !isOpen()) return others;
  if (reply.verdict === "allow" && !isOwed()) {
    $.ui.log(reply.notice ?? `Allowed by your Habitus config: ${reply.reason}`);
    return { ...others, decision: { behavior: "allow" } };
  }
  if (reply.verdict === "deny") return { ...others, decision: { behavior: "deny", message: denial($, reply) } };
  if (reply.counts) $.ui.log(reply.reason); // so that the person knows what a Yes teaches
  return others;
}

export async function decided($, { tool_use_id: id, source }) {
  const call = calls.get(id);
  calls.delete(id);
  if (!call) return;
  if (source === "user_reject") {
    await refuse($, call.about);
  } else if (call.isChecked && ALLOWED.includes(source)) {
    const { user, workspace, session } = call.about;
    await ask($, { type: "resolve", user, workspace, session, id, allowed: true, by: "human" });
  }
}

// A turn always has records. With none, an organisation's guard keeps them from us, and that is its right.
export async function requireDecisions($) {
  if (hasReported) return;
  const hidden =
    "Claude Code hides your approvals from plugins here, as it does under managed settings, " +
    "so Habitus learns only preferences.";
  await tell($, hearsRecords ? "" : hidden);
}

// The file is what `habitus doctor` reads, and what keeps the next session from saying it again.
export async function tell($, problem) {
  hasReported = true;
  if (problem === (await $.fs.read(launch.report).catch(() => ""))) return;
  if (problem) $.ui.log(problem);
  await $.fs.write(launch.report, problem).catch(() => {});
}
