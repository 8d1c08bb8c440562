// The owner's denials on their way to Habitus, and Habitus's on their way to the model. opencode shares this.

import { ask, handOff } from "./coprocess.js";
import launch from "./launch.js";

const owed = new Map(); // those that are not stored yet, each with its attempt if one is under way

export const isOwed = () => owed.size > 0;

// If the coprocess is dead or late, other terminals must not have to wait for it to come back.
export async function refuse($, call) {
  const refusal = { type: "refuse", ...call };
  owed.set(refusal, null);
  await repay($);
  if (owed.has(refusal)) await handOff($, [refusal]);
}

// Nothing is released while a denial is owed. All are sent at once, and sending one twice is harmless.
export async function repay($) {
  const attempt = async (refusal) => {
    const reply = await ask($, refusal);
    if (reply?.ok || reply?.error?.startsWith("invalid-")) owed.delete(refusal);
    else owed.set(refusal, null);
  };
  for (const [refusal, underWay] of owed) owed.set(refusal, underWay ?? attempt(refusal));
  await Promise.all(owed.values());
  return !owed.size;
}

// The session is ending, and the coprocess may be ended with it before it has read them.
export async function settle($) {
  if (owed.size) await handOff($, [...owed.keys()]);
}

// Tells the person, and gives what the model is to read.
export function denial($, { habit, reason }) {
  $.ui.log(`${habit ? "Sent back" : "Denied"}: ${reason}`);
  return habit ? `${launch.sentBack} ${reason}` : `This call was denied: ${reason}`;
}
