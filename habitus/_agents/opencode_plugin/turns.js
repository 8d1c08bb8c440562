// Typed prompts, the overlay, offers and our two commands.

import { ask } from "./coprocess.js";

const COMMANDS = {
  learning: "See and control what Habitus has learned",
  feedback: "Tell Habitus how you like to be answered",
};

export class Turns {
  #names = {}; // each command's name in this opencode
  #sessions = new Map();

  constructor($, client, scope, isTerminal) {
    Object.assign(this, { $, client, scope, isTerminal });
  }

  // `begun` holds the ids of the typed prompts that are not yet answered.
  #of(id) {
    if (!this.#sessions.has(id)) this.#sessions.set(id, { root: id, begun: [] });
    return this.#sessions.get(id);
  }

  isPlanning(id) {
    return [id, this.#of(id).root].some((session) => this.#of(session).agent === "plan");
  }

  registerCommands(config) {
    config.command ??= {};
    for (const [own, description] of Object.entries(COMMANDS)) {
      const isTaken = config.command[own] && config.command[own].description !== description;
      this.#names[own] = isTaken ? `habitus-${own}` : own;
      config.command[this.#names[own]] = { description, template: "" };
    }
  }

  async obey({ command, sessionID, arguments: words }) {
    const own = Object.keys(this.#names).find((key) => this.#names[key] === command);
    this.#of(sessionID).isTemplate = !own; // the next message is that command's text, which nobody typed
    if (!own) return;
    if (!this.isTerminal) return new Error("Only you can run this, by typing it in opencode's terminal.");
    const line = { type: "turn", ...this.scope, id: crypto.randomUUID(), text: `/${own} ${words}` };
    const reply = await ask(this.$, line, { patience: 5 });
    const text = reply?.reply ?? reply?.message ?? "Habitus did not answer; see `habitus doctor`.";
    await this.#show(sessionID, text).catch(() => this.$.ui.log(text));
    return new Error("Habitus has answered this command.");
  }

  // An ignored part is shown, and kept from the model.
  #show(id, said) {
    const text = said.replace(/\/(learning|feedback)\b/g, (typed, own) => `/${this.#names[own]}`);
    const { agent, model } = this.#of(id);
    const body = { noReply: true, agent, model, parts: [{ type: "text", text, ignored: true }] };
    return this.client.session.prompt({ path: { id }, body, throwOnError: true });
  }

  async begin({ sessionID, agent, model }, parts, root) {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
    const session = this.#of(sessionID);
    const { isTemplate } = session;
    if (typed.length) Object.assign(session, { root, agent, model, isTemplate: false });
    if (!this.isTerminal || root !== sessionID || isTemplate || typed.length !== 1) return;
    const id = crypto.randomUUID();
    const reply = await ask(this.$, { type: "begin", ...this.scope, id, text: typed[0].text });
    if (reply?.kind === "command") this.$.ui.log(reply.reply); // it was typed after a space
    else if (reply?.ok !== false) session.begun.push(id); // a late one still begins
  }

  // The system prompt is made anew for each request, so the overlay never piles up.
  async addOverlay(sessionID, system) {
    const reply = await ask(this.$, { type: "overlay", ...this.scope, id: this.#of(sessionID).begun.at(-1) });
    if (reply?.ok && reply.text) system.push(reply.text);
  }

  // The turn was rejected, interrupted or failed, so it teaches nothing.
  drop(id) {
    this.#of(id).begun = [];
  }

  async complete(sessionID) {
    for (const id of this.#of(sessionID).begun.splice(0)) {
      const reply = await ask(this.$, { type: "complete", ...this.scope, id });
      if (reply?.offer) await this.#show(sessionID, reply.offer.text);
    }
  }
}
