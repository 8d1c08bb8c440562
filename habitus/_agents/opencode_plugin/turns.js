// Handles opencode's conversations: typed prompts, the overlay, offers, and the plugin's two commands.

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

  // Returns what is known of a session. `begun` holds the ids of its typed prompts that are not yet answered.
  #session(id) {
    if (!this.#sessions.has(id)) this.#sessions.set(id, { root: id, begun: [] });
    return this.#sessions.get(id);
  }

  // Says whether a session, or its root, is run by the plan agent.
  isPlanning(id) {
    return [id, this.#session(id).root].some((session) => this.#session(session).agent === "plan");
  }

  // Adds /learning and /feedback to opencode's config. A name that is taken gets the prefix `habitus-`.
  registerCommands(config) {
    config.command ??= {};
    for (const [own, description] of Object.entries(COMMANDS)) {
      const isTaken = config.command[own] && config.command[own].description !== description;
      this.#names[own] = isTaken ? `habitus-${own}` : own;
      config.command[this.#names[own]] = { description, template: "" };
    }
  }

  // Answers one of the plugin's commands. The Error that is returned keeps opencode from calling the model.
  async runCommand({ command, sessionID, arguments: words }) {
    const own = Object.keys(this.#names).find((key) => this.#names[key] === command);
    this.#session(sessionID).isTemplate = !own; // the next message is that command's text, which nobody typed
    if (!own) return;
    if (!this.isTerminal) return new Error("Only you can run this, by typing it in opencode's terminal.");
    const line = { type: "turn", ...this.scope, id: crypto.randomUUID(), text: `/${own} ${words}` };
    const reply = await ask(this.$, line, { patience: 5 });
    const text = reply?.reply ?? reply?.message ?? "Habitus did not answer; see `habitus doctor`.";
    await this.#show(sessionID, text).catch(() => this.$.ui.log(text));
    return new Error("Habitus has answered this command.");
  }

  // Adds Habitus's text to the conversation as an ignored part, which the person sees and the model does not.
  #show(id, said) {
    const text = said.replace(/\/(learning|feedback)\b/g, (typed, own) => `/${this.#names[own]}`);
    const { agent, model } = this.#session(id);
    const body = { noReply: true, agent, model, parts: [{ type: "text", text, ignored: true }] };
    return this.client.session.prompt({ path: { id }, body, throwOnError: true });
  }

  // Begins a turn for a message, if a person typed it in the terminal.
  async begin({ sessionID, agent, model }, parts, root) {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
    const session = this.#session(sessionID);
    const { isTemplate } = session;
    if (typed.length) Object.assign(session, { root, agent, model, isTemplate: false });
    if (!this.isTerminal || root !== sessionID || isTemplate || typed.length !== 1) return;
    const id = crypto.randomUUID();
    const reply = await ask(this.$, { type: "begin", ...this.scope, id, text: typed[0].text });
    if (reply?.kind === "command") this.$.ui.log(reply.reply); // opencode misses a command that follows a space
    else if (reply?.ok !== false) session.begun.push(id); // with no reply yet, it still begins
  }

  // Adds the overlay to one request's system prompt. That is made anew each time, so overlays never pile up.
  async addOverlay(sessionID, system) {
    const reply = await ask(this.$, { type: "overlay", ...this.scope, id: this.#session(sessionID).begun.at(-1) });
    if (reply?.ok && reply.text) system.push(reply.text);
  }

  // Forgets a session's begun turns: they were rejected, interrupted or failed, so they teach nothing.
  drop(id) {
    this.#session(id).begun = [];
  }

  // Completes a session's begun turns, and shows any offer.
  async complete(sessionID) {
    for (const id of this.#session(sessionID).begun.splice(0)) {
      const reply = await ask(this.$, { type: "complete", ...this.scope, id });
      if (reply?.offer) await this.#show(sessionID, reply.offer.text);
    }
  }
}
