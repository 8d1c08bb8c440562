// Typed prompts, the overlay, offers and our two commands.

import { ask, scope } from "./coprocess.js";
import launch from "./launch.js";

const COMMANDS = {
  learning: ["See and control what Habitus has learned", "status|explain|yes|no|pause|resume|rollback|forget"],
  feedback: ["Tell Habitus how you like to be answered", "too-long|too-short|KEY VALUE"],
};

const names = {}; // each command's name in this CLI
let begun = []; // the typed prompts that are not yet answered
let shown = ""; // the overlay that the model's context ends with; null if it may hold any, or none
let mark = null; // where in the conversation that was last known
let hasShown = false;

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

function renamed(text) {
  return text.replace(/\/(learning|feedback)\b/g, (typed, own) => (names[own] ? `/${names[own]}` : typed));
}

export async function obey($, e, next) {
  const own = Object.keys(names).find((key) => names[key] === e.command);
  if (!own) return next(e);
  let text = "Only you can run this, by typing it.";
  if (e.origin.kind === "composer") {
    const line = { type: "turn", ...(await scope($)), id: crypto.randomUUID(), text: `/${own} ${e.args}` };
    const reply = await ask($, line, { patience: 5 });
    text = reply?.reply ? renamed(reply.reply) : (reply?.message ?? "Habitus did not answer; see `habitus doctor`.");
  }
  return { text, isTextDisplayOnly: true };
}

export async function submit($, e, next) {
  if (e.command) return next(e);
  const turn = await scope($);
  if (e.origin.kind === "composer" && !e.isMeta) {
    const id = crypto.randomUUID();
    const reply = await ask($, { type: "begin", ...turn, id, text: e.text });
    if (reply?.kind === "command") return { drop: renamed(reply.reply) };
    if (reply?.ok !== false) begun.push(Object.assign(turn, { id })); // a late one still begins
  }
  const context = await news($, turn);
  const result = await next(context.length ? { ...e, context: [...(e.context ?? []), ...context] } : e);
  if (result.drop !== undefined) {
    begun = begun.filter((other) => other !== turn);
    doubtOverlay();
  }
  return result;
}

// A compaction in the middle of a turn has no next prompt to wait for.
export async function restoreOverlay($, e, next) {
  const result = await next(e);
  doubtOverlay();
  const context = await news($, begun.at(-1) ?? (await scope($)));
  mark.turns = 0; // the count is about to drop, and that is no rewind
  return { ...result, additionalContext: [...(result.additionalContext ?? []), ...context] };
}

export function doubtOverlay() {
  if (hasShown) shown = null;
}

// What the model has yet to be told: nothing, or one text.
async function news($, turn) {
  const now = { session: await $.session.id(), turns: await $.session.turns() };
  if (now.session !== mark?.session) {
    hasShown = now.turns > 0; // a resumed conversation may hold one
    shown = hasShown ? null : "";
  } else if (now.turns < mark.turns) {
    doubtOverlay(); // it was rewound
  }
  mark = now;
  const reply = await ask($, { type: "overlay", ...turn });
  if (!reply?.ok || reply.text === shown) return [];
  const text = reply.text ? (hasShown ? launch.replaces : "") + reply.text : launch.withdrawn;
  shown = reply.text;
  hasShown = true;
  return [text];
}

export async function complete($, e) {
  const turns = begun.splice(0);
  if (mark) mark.turns = await $.session.turns();
  if (e.reason !== "answer") return doubtOverlay(); // an interrupted prompt may be taken back
  // The reason is "answer" after a denial too, and the decision may not have come yet.
  const [last] = await $.session.messages({ last: 1 });
  if (last?.role !== "assistant" || last.toolUses.length) return;
  for (const turn of turns) {
    const reply = await ask($, { type: "complete", ...turn });
    if (reply?.offer) $.ui.log(renamed(reply.offer.text));
  }
}
