// Imitates, on Node's API, the few calls of Claude Code's plugin API that coprocess.js and denials.js use.

import { spawn } from "node:child_process";
import { once } from "node:events";

// Returns the object that the shared files know as `$`.
export function hostOf(client) {
  const toast = (message) => client.tui.showToast({ body: { title: "Habitus", message, variant: "info" } });
  return {
    process: children,
    clock: { after },
    ui: { log: (message) => void toast(message).catch(() => {}) },
  };
}

// Sets a timer that does not keep opencode from exiting.
function after(milliseconds, then) {
  const timer = setTimeout(then, milliseconds);
  timer.unref();
  return { cancel: () => clearTimeout(timer) };
}

// `run` waits for a process. `open` starts one, and returns the token that the other calls take.
const children = {
  async run(argv, { env, cwd, stdin }) {
    const options = { env: { ...process.env, ...env }, cwd, detached: true, stdio: ["pipe", "ignore", "ignore"] };
    const child = spawn(argv[0], argv.slice(1), options);
    child.stdin.on("error", () => {}).end(stdin);
    await once(child, "exit");
  },
  async open({ argv, env, cwd }) {
    const child = spawn(argv[0], argv.slice(1), { env: { ...process.env, ...env }, cwd });
    const token = { child, pieces: [], wake() {} };
    const give = (piece) => {
      token.pieces.push(piece);
      token.wake();
    };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => give({ stream, text }));
    }
    child.stdin.on("error", () => {}); // a broken pipe is reported by the exit that follows
    child.on("close", () => give({ exit: true }));
    await once(child, "spawn");
    return { token };
  },
  async read({ token }) {
    while (!token.pieces.length) await new Promise((resolve) => (token.wake = resolve));
    return token.pieces.shift();
  },
  send: async ({ token, text }) => void token.child.stdin.write(text),
  end: async ({ token }) => void token.child.stdin.end(),
  close: async ({ token }) => void token.child.kill("SIGKILL"),
};
