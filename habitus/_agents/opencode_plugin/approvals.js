// Follows each of opencode's tool calls through its events, in this order:
//
// 1. `screen` sees the call before opencode's own permissions do.
// 2. If opencode asks, `asked` sees the request and may answer it, and `replied` sees the answer.
// 3. `starting` sees a shell command just before it runs.
//
// A plugin can refuse a call, by returning an Error, but cannot make opencode ask about it.

import { resolve } from "node:path";

import { ask } from "./coprocess.js";
import { announceDenial, announceUnasked, hasUnstoredDenial, needsAPerson, refuse, storeDenials } from "./denials.js";

const MAX_CALLS = 256;
const TOO_FAST_MS = 500; // opencode's own replies look like a person's, and take about 15 ms
// Any other permission asks for more than the call, such as a folder outside the project.
const OWN_PERMISSION = { bash: "bash", edit: "edit", write: "edit", webfetch: "webfetch" };

export class Approvals {
  #calls = new Map(); // by their sessions and ids
  #requests = new Map(); // by their ids, until they have a reply
  #lastAlwaysAt = -Infinity;

  constructor($, client, scope, { isTerminal, mayRelease }) {
    Object.assign(this, { $, client, scope, isTerminal, mayRelease });
  }

  // Refuses a call that Habitus denies or sends back, and keeps any other for its later events.
  async screen({ tool, sessionID, callID }, given, rootSession) {
    const isShell = tool === "bash";
    const { workdir, ...shellArgs } = given;
    const args = isShell ? shellArgs : given;
    const cwd = resolve(this.scope.workspace, (isShell && workdir) || ".");
    const about = { ...this.scope, session: rootSession, id: `${sessionID} ${callID}`, tool, args, cwd };
    const reply = await ask(this.$, { type: "screen", ...about }, { patience: 3 });
    if (reply?.verdict === "deny") return new Error(announceDenial(this.$, reply));
    // Only a shell command has a later hook, at which it is known whether a person was asked.
    if (needsAPerson(reply) && !isShell) return new Error(announceUnasked(this.$, reply));
    if (reply?.verdict === "ask") this.$.ui.log(reply.reason);
    this.#calls.set(about.id, { about, screening: reply });
    if (this.#calls.size > MAX_CALLS) this.#calls.delete(this.#calls.keys().next().value);
  }

  // Notes a request for permission, and answers it if Habitus has learned its call.
  async asked({ id, sessionID, permission, tool }, isPlanning) {
    const call = this.#calls.get(`${sessionID} ${tool?.callID}`);
    if (!call) return;
    const request = { id, sessionID, about: call.about, askedAt: performance.now() };
    this.#requests.set(id, request);
    if (permission !== OWN_PERMISSION[call.about.tool]) return;
    call.isAllowedByAPerson = new Promise((settle) => (request.settle = settle));
    const hasNoObjection = call.screening?.ok && !call.screening.verdict;
    if (this.mayRelease && hasNoObjection && !isPlanning) await this.#release(request);
  }

  async #release(request) {
    const isOpen = () => this.#requests.has(request.id);
    if (!(await storeDenials(this.$)) || !isOpen()) return;
    request.mayCount = true;
    const reply = await ask(this.$, { type: "check", ...request.about });
    if (!reply?.ok || !isOpen()) return;
    if (reply.verdict === "allow" && !hasUnstoredDenial()) {
      request.mayCount = false; // the reply that follows is ours
      const path = { id: request.sessionID, permissionID: request.id };
      await this.client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } });
      this.$.ui.log(reply.notice ?? `Allowed by your Habitus config: ${reply.reason}`);
    } else if (reply.counts) {
      this.$.ui.log(reply.reason); // so that the person knows what a Yes teaches
    }
  }

  // Tells Habitus of a person's answer to a request.
  async replied({ requestID, reply }) {
    const request = this.#requests.get(requestID);
    this.#requests.delete(requestID);
    if (!request) return;
    const isYes = this.#isAPersonsYes(request, reply);
    request.settle?.(isYes);
    // Outside the terminal a rejection is no person's: `opencode run` rejects every request by itself.
    if (reply === "reject" && this.isTerminal) return refuse(this.$, request.about);
    if (!isYes || !request.mayCount) return;
    const { user, workspace, session, id } = request.about;
    await ask(this.$, { type: "resolve", user, workspace, session, id, allowed: true, by: "human" });
  }

  // opencode does not say who answered, so an answer is a person's if there was time to read the request.
  #isAPersonsYes(request, reply) {
    const now = performance.now();
    // "Always" also answers the like requests that are waiting, which the person has not seen.
    const isEcho = reply === "always" && now - this.#lastAlwaysAt < TOO_FAST_MS;
    if (reply === "always") this.#lastAlwaysAt = now;
    return reply !== "reject" && !isEcho && now - request.askedAt >= TOO_FAST_MS;
  }

  // Refuses a shell command that the owner wants to be asked about, unless a person has just allowed it.
  async starting({ sessionID, callID }) {
    const call = this.#calls.get(`${sessionID} ${callID}`);
    if (needsAPerson(call?.screening) && !(await call.isAllowedByAPerson)) {
      return new Error(announceUnasked(this.$, call.screening));
    }
  }
}
