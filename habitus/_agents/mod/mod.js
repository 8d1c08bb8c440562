// Habitus as a Claude Code mod. It decides nothing itself, and the CLI skips a hook that fails.

import { decided, judge, noteMode, noteRecord, release, requireDecisions, screen, tell } from "./approvals.js";
import { isKept, start, stop } from "./coprocess.js";
import { repay, settle } from "./denials.js";
import { complete, doubtOverlay, obey, registerCommands, restoreOverlay, submit } from "./turns.js";

export function register(on) {
  on("session.start", async ($, e, next) => {
    if (e.isInteractive) await begin($); // a script or an SDK host is left alone
    return next(e);
  });
  on("session.end", async ($, e, next) => {
    if (e.reason !== "clear" && e.reason !== "resume") {
      await settle($);
      await stop($);
    }
    return next(e);
  });

  on("prompt.submit", ($, e, next) => (isKept() ? submit($, e, next) : next(e)));
  on("command.run", { command: /^(habitus-)?(learning|feedback)$/ }, ($, e, next) => obey($, e, next));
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
      if (e.reason === "answer") await requireDecisions($);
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
  // By a pattern, since an older CLI refuses a mod that names this event, and could not then say that it is old.
  on("tool.*", ($, e, next) =>
    next.event === "tool.judge" && isKept() && next.origin.plugin === "engine" ? judge($, e, next) : next(e),
  );
  // Not `tool.check`, whose allow would skip auto mode's classifier. This one comes only with a dialog.
  on("classic.PermissionRequest", ($, e, next) => (isKept() ? release($, e, next) : next(e)));
  on("telemetry.log", { to: "collector" }, async ($, e, next) => {
    if (next.origin.plugin === "engine") {
      noteRecord();
      if (e.event === "tool_decision") await decided($, e.attributes);
    }
    return next(e);
  });
}

async function begin($) {
  try {
    await start($, () => repay($));
  } catch {
    return tell($, "This Claude Code is too old for Habitus, which learns nothing here. Run `claude update`.");
  }
  await registerCommands($);
}
