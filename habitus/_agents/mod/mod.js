// Habitus as a Claude Code plugin: this file says which event goes to which function.
//
// A hook takes `$`, the CLI's API; `e`, the event; and `next`, which runs the remaining hooks and the CLI's own
// handling. The plugin decides nothing itself, and the CLI skips a hook that fails.

import {
  noteMode,
  noteRecord,
  release,
  reportDecision,
  reportHiddenDecisions,
  reportProblem,
  screen,
  screenAllowed,
  screenForAutoMode,
} from "./approvals.js";
import { isKept, start, stop } from "./coprocess.js";
import { handOffDenials, storeDenials } from "./denials.js";
import { complete, doubtOverlay, runCommand, registerCommands, restoreOverlay, submit } from "./turns.js";

export function register(on) {
  on("session.start", async ($, e, next) => {
    if (e.isInteractive) await begin($); // a script or an SDK host is left alone
    return next(e);
  });
  on("session.end", async ($, e, next) => {
    if (e.reason !== "clear" && e.reason !== "resume") {
      await handOffDenials($);
      await stop($);
    }
    return next(e);
  });

  on("prompt.submit", ($, e, next) => (isKept() ? submit($, e, next) : next(e)));
  on("command.run", { command: /^(habitus-)?(learning|feedback)$/ }, ($, e, next) => runCommand($, e, next));
  on("session.compact", ($, e, next) => {
    if (!e.agentId && e.trigger !== "precompute") doubtOverlay();
    return next(e);
  });
  on("classic.SessionStart", { source: "compact" }, ($, e, next) =>
    isKept() && !e.agent_id ? restoreOverlay($, e, next) : next(e),
  );
  on("turn.complete", async ($, e, next) => {
    const result = await next(e);
    if (isKept() && !e.agentId) {
      await complete($, e);
      if (e.reason === "answer") await reportHiddenDecisions($);
    }
    return result;
  });

  on("tool.check", async ($, e, next) => {
    const verdict = await next(e);
    return isKept() && next.origin.plugin === "engine" ? screen($, e, verdict) : verdict;
  });
  on("classic.UserPromptSubmit", ($, e, next) => {
    noteMode(e.permission_mode);
    return next(e);
  });
  on("tool.judge", ($, e, next) =>
    isKept() && next.origin.plugin === "engine" ? screenForAutoMode($, e, next) : next(e),
  );
  // Only for the tools that run commands, since this hook keeps the CLI from moving a web fetch to the background.
  on("tool.run", { tool: /^(Bash|PowerShell|Monitor)$/ }, ($, e, next) => screenAllowed($, e, next));
  // An allow at `tool.check` would skip auto mode's classifier. This event comes only with a dialog.
  on("classic.PermissionRequest", ($, e, next) => (isKept() ? release($, e, next) : next(e)));
  on("telemetry.log", { to: "collector" }, async ($, e, next) => {
    if (next.origin.plugin === "engine") {
      noteRecord();
      if (e.event === "tool_decision") await reportDecision($, e.attributes);
    }
    return next(e);
  });
}

// Starts the coprocess, and adds the plugin's commands.
async function begin($) {
  try {
    await start($, () => storeDenials($));
  } catch {
    return reportProblem($, "This Claude Code is too old for Habitus, which learns nothing here. Run `claude update`.");
  }
  await registerCommands($);
}
