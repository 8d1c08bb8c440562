// Follows each of Claude Code's tool calls through its events, in this order:
//
// 1. `tool.check` has the CLI's own verdict, which `screen` may tighten.
// 2. In auto mode, `tool.judge` comes before the classifier: see `screenForAutoMode`.
// 3. `PermissionRequest` comes with a dialog, which `release` may answer.
// 4. A telemetry record says who decided, which `reportDecision` passes on.
// 5. `tool.run` comes last: see `screenAllowed`.

import { WITHHELD, ask, scope } from "./coprocess.js";
import { announceDenial, announceUnasked, hasUnstoredDenial, needsAPerson, refuse, storeDenials } from "./denials.js";
import launch from "./launch.js";

const MAX_CALLS = 256;
const ASKING_MODES = ["default", "acceptEdits"];
const ALLOWED_BY_A_PERSON = ["user_temporary", "user_permanent"];

const undecided = new Map(); // by id, the calls that the CLI will ask a person about
const unscreened = new Map(); // by id, the calls that the CLI would not let us send to Habitus yet
let isAuto = false; // as of the latest prompt, or the latest call that reached the classifier
let hearsRecords = false; // whether any telemetry record has reached this plugin
let hasReported = false;

export function noteRecord() {
  hearsRecords = true;
}

export function noteMode(mode) {
  isAuto = mode === "auto";
}

// Returns the CLI's verdict on a call, or a stricter one. Every call passes here, in every mode.
export async function screen($, e, verdict) {
  if (verdict.decision === "deny") return verdict;
  const where = { ...(await scope($)), session: await $.session.id(), cwd: await $.session.cwd() };
  const call = { ...where, tool: e.tool, args: e.input };
  const reply = await objectionTo($, call);
  if (reply === WITHHELD) {
    const personDecides = verdict.decision === "ask" && e.approver === "person";
    remember(unscreened, e.tool_use_id, { call, personDecides });
  }
  if (reply?.verdict === "deny") return { decision: "deny", reason: announceDenial($, reply) };
  if (reply?.verdict !== "ask") {
    await noteAsk($, e, verdict, call);
    return verdict;
  }
  $.ui.log(reply.reason); // the dialog does not show a hook's reason
  const forced = { ...verdict, decision: "ask", reason: reply.reason };
  await noteAsk($, e, { ...forced, plugin: $.plugin.name }, call);
  return forced;
}

// Notes that auto mode's classifier is about to judge a call.
// `screen` is not told the mode. So if auto mode began during this turn, its first call is screened again.
export async function screenForAutoMode($, e, next) {
  const wasAuto = isAuto;
  isAuto = true;
  const unjudged = { decision: "ask" };
  const verdict = wasAuto ? unjudged : await screen($, e, unjudged);
  if (unscreened.has(e.tool_use_id)) unscreened.get(e.tool_use_id).personDecides = false;
  return verdict === unjudged ? next(e) : verdict;
}

// Screens a call just before it runs, if that was not possible earlier.
// Under managed settings the CLI lets a plugin pass on a command only once the command is allowed.
export async function screenAllowed($, e, next) {
  const late = unscreened.get(e.tool_use_id);
  if (!late) return next(e);
  unscreened.delete(e.tool_use_id);
  const reply = await objectionTo($, late.call);
  if (reply?.verdict === "deny") return { deny: announceDenial($, reply) };
  if (needsAPerson(reply) && !late.personDecides) return { deny: announceUnasked($, reply) };
  return next(e);
}

function objectionTo($, call) {
  // A locked database makes each line before this one take a whole deadline.
  return ask($, { type: "screen", ...call, unattended: isAuto }, { patience: 3 });
}

// Keeps a call that the CLI will ask a person about, for `release` and `reportDecision`.
async function noteAsk($, e, verdict, call) {
  // A script's answers are reported in a person's words, so it is `approver` that tells them apart.
  if (verdict.decision !== "ask" || e.approver !== "person" || !e.tool_use_id) return;
  if ((await $.session.info()).isWorkspaceRemote) return; // its paths are another machine's
  remember(undecided, e.tool_use_id, {
    about: { ...call, id: e.tool_use_id },
    content: contentOf(e.agentId, e.tool, e.input),
    isForced: Boolean(verdict.rule || verdict.hook || verdict.plugin || verdict.setting || verdict.ceiling),
  });
}

// Adds a call to a map, and drops the oldest past the limit, since a call's last event may never come.
function remember(calls, id, call) {
  calls.set(id, call);
  if (calls.size > MAX_CALLS) calls.delete(calls.keys().next().value);
}

function contentOf(agent, tool, input) {
  return JSON.stringify([agent ?? null, tool, input]);
}

// Answers a dialog if Habitus has learned or denies its call. Otherwise returns what the other hooks said.
export async function release($, e, next) {
  // The dialog has no call id. Calls with equal content differ in nothing that matters, unless one is forced.
  const shown = contentOf(e.agent_id, e.tool_name, e.tool_input);
  const alike = [...undecided.values()].filter((call) => call.content === shown);
  const call = alike.findLast((candidate) => !candidate.hasDialog);
  if (call) call.hasDialog = true;
  const others = await next(e);
  const isAnswered = others.decision || others.block || others.preventContinuation;
  if (!call || !hearsRecords || isAnswered || !isRoutine(e, call, alike)) return others;
  const isOpen = () => undecided.has(call.about.id) && !next.signal.aborted;
  if (!(await storeDenials($)) || !isOpen()) return others;

  call.isChecked = true;
  const reply = await ask($, { type: "check", ...call.about });
  if (!reply?.ok || !isOpen()) return others;
  if (reply.verdict === "allow" && !hasUnstoredDenial()) {
    $.ui.log(reply.notice ?? `Allowed by your Habitus config: ${reply.reason}`);
    return { ...others, decision: { behavior: "allow" } };
  }
  if (reply.verdict === "deny") {
    return { ...others, decision: { behavior: "deny", message: announceDenial($, reply) } };
  }
  if (reply.counts) $.ui.log(reply.reason); // so that the person knows what a Yes teaches
  return others;
}

// Says whether a dialog is an ordinary one, which Habitus may learn from and answer.
function isRoutine(dialog, call, alike) {
  const offersDontAskAgain = dialog.permission_suggestions?.length > 0; // or the CLI means to ask every time
  return (
    ASKING_MODES.includes(dialog.permission_mode) &&
    offersDontAskAgain &&
    dialog.cwd === call.about.cwd &&
    !alike.some((candidate) => candidate.isForced)
  );
}

// Tells Habitus of a person's answer to a dialog. A No always counts, and a Yes only if the call was checked.
export async function reportDecision($, { tool_use_id: id, source }) {
  const call = undecided.get(id);
  undecided.delete(id);
  if (!call) return;
  if (source === "user_reject") {
    await refuse($, call.about);
  } else if (call.isChecked && ALLOWED_BY_A_PERSON.includes(source)) {
    const { user, workspace, session } = call.about;
    await ask($, { type: "resolve", user, workspace, session, id, allowed: true, by: "human" });
  }
}

// After the first turn, tells the person if no approval can be learned here.
// Every turn has telemetry records. If none came, an organisation's settings keep them from plugins.
export async function reportHiddenDecisions($) {
  if (hasReported) return;
  const hidden =
    "Claude Code hides your approvals from plugins here, as it does under managed settings, " +
    "so Habitus learns only preferences.";
  await reportProblem($, hearsRecords ? "" : hidden);
}

// Shows a problem, and writes it to the file that `habitus doctor` reads. An empty `problem` clears the file.
// A problem that is in the file already is not shown again.
export async function reportProblem($, problem) {
  hasReported = true;
  if (problem === (await $.fs.read(launch.report).catch(() => ""))) return;
  if (problem) $.ui.log(problem);
  await $.fs.write(launch.report, problem).catch(() => {});
}
