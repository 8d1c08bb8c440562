// Habitus as an opencode plugin. It decides nothing itself, and a hook that fails changes nothing.

import { execFileSync } from "node:child_process";

import { Approvals } from "./approvals.js";
import { isKept, start, stop } from "./coprocess.js";
import { repay, settle } from "./denials.js";
import { hostOf } from "./host.js";
import launch from "./launch.js";
import { Turns } from "./turns.js";

// The terminal runs its plugins in a worker. Under `opencode run` or `serve`, a script may be typing.
const isTerminal = /\btui\/worker\b/.test(process.argv[1] ?? "");
let projects = 0; // opencode loads the plugin once for each, and they share a coprocess

export async function Habitus({ client, directory }) {
  if (process.env[launch.proxied]) return {};
  const $ = hostOf(client);
  const scope = { user: launch.user, workspace: directory };
  const rootOf = rootFinder(client);
  const turns = new Turns($, client, scope, isTerminal);
  const mayRelease = isTerminal && launch.promptsAreShown && !isAutomatic();
  const approvals = new Approvals($, client, scope, { isTerminal, mayRelease });
  projects += 1;
  if (!isKept()) await start($, () => repay($));

  const events = {
    "permission.asked": (request) => approvals.asked(request, turns.isPlanning(request.sessionID)),
    "permission.replied": (answer) => {
      if (answer.reply === "reject") turns.drop(answer.sessionID);
      return approvals.replied(answer);
    },
    "session.error": ({ sessionID }) => turns.drop(sessionID),
    "session.idle": ({ sessionID }) => turns.complete(sessionID),
  };
  return {
    config: guarded((config) => turns.registerCommands(config)),
    "chat.message": guarded(async (input, { parts }) => turns.begin(input, parts, await rootOf(input.sessionID))),
    "experimental.chat.system.transform": guarded(({ sessionID }, { system }) => turns.addOverlay(sessionID, system)),
    "command.execute.before": guarded((input) => turns.obey(input)),
    "tool.execute.before": guarded(async (call, { args }) => approvals.screen(call, args, await rootOf(call.sessionID))),
    // opencode does not wait for this one, so it needs a guard against a rejection that nobody handles.
    event: guarded(async ({ event }) => void (await events[event.type]?.(event.properties))),
    dispose: guarded(async () => {
      await settle($);
      if (--projects === 0) await stop($);
    }),
  };
}

// An error is opencode's only way for a hook to stop something. A hook that means to returns one.
function guarded(hook) {
  return async (...given) => {
    const stopper = await (async () => hook(...given))().catch(() => null);
    if (stopper instanceof Error) throw stopper;
  };
}

// A worker is not given the command line, so the system is asked for it.
function isAutomatic() {
  try {
    const line = execFileSync("ps", ["-ww", "-o", "args=", "-p", String(process.pid)], { encoding: "utf8" });
    return /\s--(auto|yolo|dangerously-skip-permissions)\b/.test(line);
  } catch {
    return true;
  }
}

// A subagent has a session of its own, and its calls count as its root session's.
function rootFinder(client) {
  const roots = new Map();
  return async function rootOf(id) {
    if (!roots.has(id)) {
      const { parentID } = (await client.session.get({ path: { id } })).data;
      roots.set(id, parentID ? await rootOf(parentID) : id);
    }
    return roots.get(id);
  };
}
