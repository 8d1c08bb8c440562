// One `habitus run`, a line in and a line out. Whatever goes wrong, `ask` gives null, and does so in time.

import launch from "./launch.js";

const MAX_LINE = 1 << 20;
const MAX_BACKOFF_MS = 60_000;
const STUCK_MS = 30_000 + launch.deadlineMs;

let child = null; // { token, waiting }: the replies come in the order of `waiting`
let failures = 0;
let hasWarned = false;
let onStart = null;

// Whether this session has a coprocess, or will have one again.
export const isKept = () => onStart !== null;

export async function start($, started) {
  onStart = started;
  await open($);
}

// Gives messages to a `habitus run` of their own, which outlives the session. Nobody hears its replies.
export async function handOff($, messages) {
  const script = `trap '' HUP INT TERM; exec 3<&0; "$@" <&3 >/dev/null 2>&1 &`;
  const stdin = messages.map((message) => JSON.stringify(message) + "\n").join("");
  const argv = ["/bin/sh", "-c", script, "sh", ...launch.argv];
  await $.process.run(argv, { env: launch.env, cwd: "/", stdin }).catch(() => {});
}

export async function stop($) {
  onStart = null;
  if (child) await $.process.end({ token: child.token }).catch(() => {}); // it finishes its work, and exits
}

async function open($) {
  if (!isKept()) return;
  try {
    const { token } = await $.process.open({ argv: launch.argv, env: launch.env, cwd: "/" });
    child = { token, waiting: [] };
  } catch (error) {
    if (error instanceof TypeError) {
      onStart = null; // this CLI has no such call
      throw error;
    }
    return retry($, String(error?.message ?? error));
  }
  follow($, child);
  onStart?.();
}

function retry($, cause) {
  if (!isKept()) return;
  if (!hasWarned) $.ui.log(`Habitus is not running (${cause}). It will try again; see \`habitus doctor\`.`);
  hasWarned = true;
  $.clock.after(Math.min(MAX_BACKOFF_MS, 500 * 2 ** ++failures), () => open($));
}

async function follow($, own) {
  const began = Date.now();
  let rest = "";
  let complaint = "";
  try {
    for (let piece; !(piece = await $.process.read({ token: own.token })).exit; ) {
      if (piece.stream === "stderr") {
        complaint = (complaint + piece.text).slice(-300);
        continue;
      }
      const lines = (rest + piece.text).split("\n");
      rest = lines.pop();
      for (const line of lines) {
        const reply = JSON.parse(line);
        own.waiting[0].settle(reply);
        own.waiting.shift();
      }
    }
  } catch {
    // After a line that we did not ask for, no reply can be trusted to belong to its question.
    await $.process.close({ token: own.token }).catch(() => {});
  }
  child = null;
  for (const question of own.waiting) question.settle(null);
  if (Date.now() - began > MAX_BACKOFF_MS) failures = 0;
  retry($, complaint.trim().split("\n").pop() || "it stopped");
}

// It waits for as many deadlines as `patience` says. Behind a question that has already waited that long,
// this one is still sent, but nobody waits for it.
export function ask($, message, { patience = 1 } = {}) {
  const own = child;
  const text = JSON.stringify(message) + "\n";
  if (!own) return Promise.resolve(null);
  if (text.length > MAX_LINE) return Promise.resolve({ ok: false, error: "invalid-input" });
  return new Promise((resolve) => {
    const kill = () => $.process.close({ token: own.token }).catch(() => {});
    const wait = launch.deadlineMs * patience;
    const timers = [$.clock.after(STUCK_MS, kill), $.clock.after(wait, () => resolve(null))];
    const question = {
      sentAt: Date.now(),
      settle(reply) {
        for (const timer of timers) timer.cancel();
        resolve(reply);
      },
    };
    if (question.sentAt - own.waiting[0]?.sentAt >= wait) resolve(null);
    own.waiting.push(question);
    // The CLI may refuse to send a line, which then gets no reply. The coprocess itself is well.
    $.process.send({ token: own.token, text }).catch(() => {
      own.waiting = own.waiting.filter((other) => other !== question);
      question.settle(null);
    });
  });
}

export async function scope($) {
  return { user: launch.user, workspace: await $.session.root() };
}
