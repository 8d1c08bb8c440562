// One call comes as three events: its start, a request for permission, and the reply. This joins them.

import { resolve } from "node:path";

import { ask } from "./coprocess.js";
import { denial, isOwed, refuse, repay } from "./denials.js";

const MAX_CALLS = 256;
const TOO_FAST_MS = 500; // opencode's own replies look like a person's, and take about 15 ms
// Any other permission asks for more than the call, such as a folder outside the project.
const OWN_PERMISSION = { bash: "bash", edit: "edit", write: "edit", webfetch: "webfetch" };

export class Approvals {
  #calls = new Map(); // by their sessions and ids
  #requests = new Map(); // by their ids, until they have a reply

  constructor($, client, scope, { isTerminal, mayRelease }) {
    Object.assign(this, { $, client, scope, isTerminal, mayRelease });
  }

  // Every call passes here. A plugin can refuse one, but cannot make opencode ask about it.
  async screen({ tool, sessionID, callID }, given, root) {
    const { workdir, ...rest } = given;
    const isShell = tool === "bash";
    const cwd = resolve(this.scope.workspace, (isShell && workdir) || ".");
    const about = { ...this.scope, session: root, id: `${sessionID} ${callID}`, tool, args: isShell ? rest : given, cwd };
    const reply = await ask(this.$, { type: "screen", ...about }, { patience: 3 });
    if (reply?.verdict === "deny") return new Error(denial(this.$, reply));
    if (reply?.verdict === "ask") this.$.ui.log(reply.reason);
    this.#calls.set(about.id, { about, isRoutine: reply?.ok && !reply.verdict });
    if (this.#calls.size > MAX_CALLS) this.#calls.delete(this.#calls.keys().next().value);
  }

  async asked({ id, sessionID, permission, tool }, isPlanning) {
    const call = this.#calls.get(`${sessionID} ${tool?.callID}`);
    if (!call) return;
    const request = { about: call.about, at: performance.now() };
    this.#requests.set(id, request);
    const isOpen = () => this.#requests.has(id);
    const isOwn = permission === OWN_PERMISSION[call.about.tool];
    if (!this.mayRelease || !call.isRoutine || !isOwn || isPlanning) return;
    if (!(await repay(this.$)) || !isOpen()) return;

    request.isChecked = true;
    const reply = await ask(this.$, { type: "check", ...call.about });
    if (!reply?.ok || !isOpen()) return;
    if (reply.verdict === "allow" && !isOwed()) {
      request.isChecked = false; // the reply that follows is ours
      const path = { id: sessionID, permissionID: id };
      await this.client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } });
      this.$.ui.log(reply.notice ?? `Allowed by your Habitus config: ${reply.reason}`);
    } else if (reply.counts) {
      this.$.ui.log(reply.reason); // so that the person knows what a Yes teaches
    }
  }

  async replied({ requestID, reply }) {
    const request = this.#requests.get(requestID);
    this.#requests.delete(requestID);
    if (!request || !this.isTerminal) return; // `opencode run` rejects every request by itself
    if (reply === "reject") return refuse(this.$, request.about);
    // "Always" also answers the like requests that are waiting, which the person has not seen.
    const isEcho = reply === "always" && performance.now() - this.lastAlwaysAt < TOO_FAST_MS;
    if (reply === "always") this.lastAlwaysAt = performance.now();
    if (!request.isChecked || isEcho || performance.now() - request.at < TOO_FAST_MS) return;
    const { user, workspace, session, id } = request.about;
    await ask(this.$, { type: "resolve", user, workspace, session, id, allowed: true, by: "human" });
  }
}
