// Habitus as an opencode plugin: this file says which hook goes to which method.
// The plugin decides nothing itself, and a hook that fails changes nothing.

import { execFileSync } from "node:child_process";

import { Approvals } from "./approvals.js";
import { isKept, start, stop } from "./coprocess.js";
import { handOffDenials, storeDenials } from "./denials.js";
import { hostOf } from "./host.js";
import launch from "./launch.js";
import { Turns } from "./turns.js";

// The terminal runs its plugins in a worker. Under `opencode run` or `serve`, a script may be typing.
const isTerminal = /\btui\/worker\b/.test(process.argv[1] ?? "");
let projects = 0; // opencode loads the plugin once for each, and they share a coprocess

// Returns the hooks for one project.
export async function Habitus({ client, directory }) {
  if (process.env[launch.proxied]) return {};
  const $ = hostOf(client);
  const scope = { user: launch.user, workspace: directory };
  const rootOf = rootFinder(client);
  const turns = new Turns($, client, scope, isTerminal);
  const mayRelease = isTerminal && launch.promptsAreShown && !isAutomatic();
  const approvals = new Approvals($, client, scope, { isTerminal, mayRelease });
  projects += 1;
  if (!isKept()) await start($, () => storeDenials($));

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
    "command.execute.before": guarded((input) => turns.runCommand(input)),
    "tool.execute.before": guarded(async (call, { args }) => approvals.screen(call, args, await rootOf(call.sessionID))),
    // This hook is for a command's environment. It is the only one between a permission and the command's run.
    "shell.env": guarded((call) => approvals.starting(call)),
    // opencode does not wait for events, so without the guard a failure would be an unhandled rejection.
    event: guarded(async ({ event }) => void (await events[event.type]?.(event.properties))),
    dispose: guarded(async () => {
      await handOffDenials($);
      if (--projects === 0) await stop($);
    }),
  };
}

// Wraps a hook so that its own failures are swallowed, and only an Error that it returns is thrown.
// Throwing is the only way for a hook to stop something in opencode.
function guarded(hook) {
  return async (...given) => {
    const stopper = await (async () => hook(...given))().catch(() => null);
    if (stopper instanceof Error) throw stopper;
  };
}

// Says whether opencode may be answering its own prompts. A worker is not given the command line, so `ps` is asked.
function isAutomatic() {
  try {
    const line = execFileSync("ps", ["-ww", "-o", "args=", "-p", String(process.pid)], { encoding: "utf8" });
    return /\s--(auto|yolo|dangerously-skip-permissions)\b/.test(line);
  } catch {
    return true;
  }
}

// Returns a function from a session's id to its root's, since a subagent's calls count as its root session's.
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
