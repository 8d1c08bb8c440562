// Keeps one `habitus run` as a coprocess, and exchanges JSON lines with it. The opencode plugin shares this file.
//
// `$` is Claude Code's plugin API, or the imitation of it in opencode's host.js.
// Whatever goes wrong, `ask` neither throws nor outlasts its deadline, so the agent never hangs on Habitus.

import launch from "./launch.js";

const MAX_LINE = 1 << 20;
const MAX_BACKOFF_MS = 60_000;
const STUCK_MS = 30_000 + launch.deadlineMs; // a coprocess that owes a reply for this long is killed

// The reply to a line that the CLI refused to send. The coprocess itself is well.
export const WITHHELD = Object.freeze({ ok: false, error: "withheld" });

let running = null; // the coprocess: its `token`, and the questions `waiting` for replies, oldest first
let failures = 0; // in a row, which set the delay before the next start
let hasWarned = false;
let onStart = null; // called after each start; null while this session wants no coprocess

// Says whether this session has a coprocess, or will have one again after a restart.
export const isKept = () => onStart !== null;

// Starts the coprocess, and restarts it whenever it stops. Throws if this CLI is too old to keep one.
export async function start($, started) {
  onStart = started;
  await open($);
}

// Closes the coprocess's input, so that it finishes its work and exits, and does not restart it.
export async function stop($) {
  onStart = null;
  if (running) await $.process.end({ token: running.token }).catch(() => {});
}

// Gives messages to a `habitus run` of their own, which outlives the session. Nobody reads its replies.
// If a broken config file keeps it from starting, its input is still unread, and a run with no config takes it.
export async function handOff($, messages) {
  const inBackground = `trap '' HUP INT TERM; exec 3<&0; { "$@" --config "$0" || "$@"; } <&3 >/dev/null 2>&1 &`;
  const stdin = messages.map((message) => JSON.stringify(message) + "\n").join("");
  const argv = ["/bin/sh", "-c", inBackground, launch.config, ...launch.command];
  await $.process.run(argv, { env: launch.env, cwd: "/", stdin }).catch(() => {});
}

// Sends a message, and returns its reply, or null if none comes within `patience` deadlines.
// If an earlier question is already that late, this one is still sent, but null is returned at once.
export function ask($, message, { patience = 1 } = {}) {
  const child = running;
  const text = JSON.stringify(message) + "\n";
  if (!child) return Promise.resolve(null);
  if (text.length > MAX_LINE) return Promise.resolve({ ok: false, error: "invalid-input" });
  return new Promise((resolve) => {
    const waitMs = launch.deadlineMs * patience;
    const timers = [$.clock.after(STUCK_MS, () => kill($, child)), $.clock.after(waitMs, () => resolve(null))];
    const question = {
      sentAt: Date.now(),
      settle(reply) {
        for (const timer of timers) timer.cancel();
        resolve(reply);
      },
    };
    const [oldest] = child.waiting;
    if (oldest && question.sentAt - oldest.sentAt >= waitMs) resolve(null);
    child.waiting.push(question);
    $.process.send({ token: child.token, text }).catch(() => {
      child.waiting = child.waiting.filter((other) => other !== question);
      question.settle(WITHHELD);
    });
  });
}

// Returns the fields that say whose message this is, in Claude Code.
export async function scope($) {
  return { user: launch.user, workspace: await $.session.root() };
}

async function open($) {
  if (!isKept()) return;
  try {
    const argv = [...launch.command, "--config", launch.config];
    const { token } = await $.process.open({ argv, env: launch.env, cwd: "/" });
    running = { token, waiting: [] };
  } catch (error) {
    if (error instanceof TypeError) {
      onStart = null; // this CLI has no `$.process.open`
      throw error;
    }
    return restartLater($, String(error?.message ?? error));
  }
  follow($, running);
  onStart?.();
}

function kill($, child) {
  return $.process.close({ token: child.token }).catch(() => {});
}

// Schedules another start, twice as late after each failure. The person is told only the first time.
function restartLater($, cause) {
  if (!isKept()) return;
  if (!hasWarned) $.ui.log(`Habitus is not running (${cause}). It will try again; see \`habitus doctor\`.`);
  hasWarned = true;
  failures += 1;
  $.clock.after(Math.min(MAX_BACKOFF_MS, 500 * 2 ** failures), () => open($));
}

// Gives each reply to the oldest waiting question until the coprocess exits, and then schedules a restart.
async function follow($, child) {
  const startedAt = Date.now();
  let unfinishedLine = "";
  let complaint = ""; // the end of its standard error
  try {
    while (true) {
      const piece = await $.process.read({ token: child.token });
      if (piece.exit) break;
      if (piece.stream === "stderr") {
        complaint = (complaint + piece.text).slice(-300);
        continue;
      }
      const lines = (unfinishedLine + piece.text).split("\n");
      unfinishedLine = lines.pop();
      for (const line of lines) {
        const reply = JSON.parse(line);
        child.waiting.shift().settle(reply);
      }
    }
  } catch {
    // After a line that is no reply to a question, no later reply can be trusted to belong to its question.
    await kill($, child);
  }
  running = null;
  for (const question of child.waiting) question.settle(null);
  if (Date.now() - startedAt > MAX_BACKOFF_MS) failures = 0;
  restartLater($, complaint.trim().split("\n").pop() || "it stopped");
}
