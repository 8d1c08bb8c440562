// Handles Claude Code's conversation: typed prompts, the overlay, offers, and the plugin's two commands.

import { ask, scope } from "./coprocess.js";
import launch from "./launch.js";

const COMMANDS = {
  learning: ["See and control what Habitus has learned", "status|explain|yes|no|pause|resume|rollback|forget"],
  feedback: ["Tell Habitus how you like to be answered", "too-long|too-short|KEY VALUE"],
};

const names = {}; // each command's name in this CLI
let begun = []; // the typed prompts that are not yet answered
let shown = ""; // the overlay that the model's context ends with; null if it may hold any, or none
let position = null; // the session and its number of turns, when `shown` was last known to be right
let hasShown = false; // whether this conversation may ever have been given an overlay

// Adds /learning and /feedback. A name that is taken gets the prefix `habitus-`.
export async function registerCommands($) {
  const others = (await $.command.list()).filter((command) => command.plugin !== $.plugin.name);
  for (const [own, [description, argumentHint]] of Object.entries(COMMANDS)) {
    for (const name of [own, `habitus-${own}`]) {
      if (names[own] || others.some((command) => command.name === name)) continue;
      await $.command.register({ name, description, argumentHint }).then(
        () => (names[own] = name),
        () => {}, // a built-in command that is not listed
      );
    }
  }
}

// Rewrites Habitus's text to name the commands as this CLI knows them.
function withCommandNames(text) {
  return text.replace(/\/(learning|feedback)\b/g, (typed, own) => (names[own] ? `/${names[own]}` : typed));
}

// Answers one of the plugin's commands, in text that the model does not see.
export async function runCommand($, e, next) {
  const own = Object.keys(names).find((key) => names[key] === e.command);
  if (!own) return next(e);
  let text = "Only you can run this, by typing it.";
  if (e.origin.kind === "composer") {
    const line = { type: "turn", ...(await scope($)), id: crypto.randomUUID(), text: `/${own} ${e.args}` };
    const reply = await ask($, line, { patience: 5 });
    text = reply?.reply ? withCommandNames(reply.reply) : (reply?.message ?? "Habitus did not answer; see `habitus doctor`.");
  }
  return { text, isTextDisplayOnly: true };
}

// Begins a turn for a typed prompt, and adds the overlay to the prompt if the overlay has changed.
export async function submit($, e, next) {
  if (e.command) return next(e);
  const turn = await scope($);
  if (e.origin.kind === "composer" && !e.isMeta) {
    const id = crypto.randomUUID();
    const reply = await ask($, { type: "begin", ...turn, id, text: e.text });
    if (reply?.kind === "command") return { drop: withCommandNames(reply.reply) };
    if (reply?.ok !== false) begun.push(Object.assign(turn, { id })); // with no reply yet, it still begins
  }
  const context = await overlayUpdate($, turn);
  const result = await next(context.length ? { ...e, context: [...(e.context ?? []), ...context] } : e);
  if (result.drop !== undefined) {
    begun = begun.filter((other) => other !== turn);
    doubtOverlay();
  }
  return result;
}

// Gives the overlay again right after a compaction, which may come in the middle of a turn.
export async function restoreOverlay($, e, next) {
  const result = await next(e);
  doubtOverlay();
  const context = await overlayUpdate($, begun.at(-1) ?? (await scope($)));
  position.turns = 0; // the count is about to drop, and that is no rewind
  return { ...result, additionalContext: [...(result.additionalContext ?? []), ...context] };
}

// Forgets which overlay the model has, so that the next prompt says again.
export function doubtOverlay() {
  if (hasShown) shown = null;
}

// Returns the texts that bring the model's overlay up to date: none, or one.
async function overlayUpdate($, turn) {
  const now = { session: await $.session.id(), turns: await $.session.turns() };
  if (now.session !== position?.session) {
    hasShown = now.turns > 0; // a resumed conversation may hold one
    shown = hasShown ? null : "";
  } else if (now.turns < position.turns) {
    doubtOverlay(); // it was rewound
  }
  position = now;
  const reply = await ask($, { type: "overlay", ...turn });
  if (!reply?.ok || reply.text === shown) return [];
  const preface = hasShown ? launch.replaces : "";
  const text = reply.text ? preface + reply.text : launch.withdrawn;
  shown = reply.text;
  hasShown = true;
  return [text];
}

// Completes the begun turns if the model has really answered, and shows any offer.
export async function complete($, e) {
  const turns = begun.splice(0);
  if (position) position.turns = await $.session.turns();
  if (e.reason !== "answer") return doubtOverlay(); // an interrupted prompt may be taken back
  // The reason is "answer" after a denial too, and the decision may not have come yet.
  const [last] = await $.session.messages({ last: 1 });
  if (last?.role !== "assistant" || last.toolUses.length) return;
  for (const turn of turns) {
    const reply = await ask($, { type: "complete", ...turn });
    if (reply?.offer) $.ui.log(withCommandNames(reply.offer.text));
  }
}
