// Carries the owner's denials to Habitus, and words Habitus's own for the model. The opencode plugin shares this file.
//
// A denial is "unstored" until Habitus has confirmed it. No call is released while one is.

import { ask, handOff } from "./coprocess.js";
import launch from "./launch.js";

const unstored = new Map(); // from each `refuse` message to the attempt that is under way for it, or null

export const hasUnstoredDenial = () => unstored.size > 0;

// Reports that the owner denied a call.
// If the coprocess is dead or late, a separate process stores the denial, so that other terminals obey it at once.
export async function refuse($, call) {
  const refusal = { type: "refuse", ...call };
  unstored.set(refusal, null);
  await storeDenials($);
  if (unstored.has(refusal)) await handOff($, [refusal]);
}

// Sends every unstored denial, and returns whether all are stored now. Sending one twice is harmless.
export async function storeDenials($) {
  const attempt = async (refusal) => {
    const reply = await ask($, refusal);
    const canNeverBeStored = reply?.error?.startsWith("invalid-");
    if (reply?.ok || canNeverBeStored) unstored.delete(refusal);
    else unstored.set(refusal, null);
  };
  for (const [refusal, underWay] of unstored) unstored.set(refusal, underWay ?? attempt(refusal));
  await Promise.all(unstored.values());
  return !unstored.size;
}

// Gives the unstored denials to a separate process, since the coprocess may be ended along with the session.
export async function handOffDenials($) {
  if (unstored.size) await handOff($, [...unstored.keys()]);
}

// Tells the person that Habitus denied a call or sent it back, and returns the text for the model.
export function announceDenial($, { habit, reason }) {
  $.ui.log(`${habit ? "Sent back" : "Denied"}: ${reason}`);
  return habit ? `${launch.sentBack} ${reason}` : `This call was denied: ${reason}`;
}

// Says whether a reply to `screen` forbids running the call without a person's yes.
// A habit's question does not, since a habit must never trap an agent that cannot be made to ask.
export const needsAPerson = (reply) => reply?.verdict === "ask" && !reply.habit;

// Tells the person that a call was refused since nobody could be asked, and returns the text for the model.
export function announceUnasked($, { reason }) {
  const text = `${launch.cannotAsk} ${reason}`;
  $.ui.log(text);
  return text;
}
