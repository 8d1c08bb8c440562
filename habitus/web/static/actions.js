// What each control does. An action takes its scope from `loaded` at the moment of the press, so that it is
// for the user and the scope that were on the screen, whatever happens while it waits its turn.

const SEARCH_DELAY = 200; // The server is asked once the owner has stopped typing for this many milliseconds.
let searchTimer;

// Queues a POST for the shown scope. `news` turns the reply into the notice for the owner.
function postChange(route, body, news) {
  const { scope } = loaded;
  enqueue(async () => news(await request("POST", `habitus/${route}`, body, scope)));
}

// Opens a dialog with the texts `NAME.title` and `NAME.confirm`. If the owner confirms, `proceed` gets the
// form's data. `style` is the classes of the confirming button.
function confirmThen(name, style, content, proceed) {
  const dialog = byId("dialog");
  const onsubmit = (event) => {
    event.preventDefault();
    const answers = new FormData(event.target);
    dialog.close();
    proceed(answers);
  };
  const form = h(
    "form",
    { onsubmit },
    h("h2", { id: "dialog-title" }, t(`${name}.title`)),
    content,
    h(
      "div.row.end",
      button("button", t("cancel"), () => dialog.close()),
      h(`button.${style}`, t(`${name}.confirm`)),
    ),
  );
  dialog.replaceChildren(drawNode(null, form));
  dialog.showModal();
  // Cancel gets the focus, so that pressing Enter twice destroys nothing.
  if (style.includes("danger")) dialog.querySelector(".end button").focus();
}

// Returns an error handler that replaces the API's general "conflict" by a failure with a more exact `code`.
const conflictMeans = (code) => (error) =>
  Promise.reject(error.code === "conflict" ? new Failure(code) : error);

// Draws a change of view at once, and then loads what the new view needs from the server.
function showChangedView() {
  clearToasts();
  render();
  enqueue();
}

// Returns the notice for a choice, by how the value stands now that the page has been loaded again.
function choiceNotice(scope, key, value, isActive) {
  const choice = choiceName(key, value);
  const line = loaded.rows.find((row) => row.key === key)?.lines.find((line) => line.value === value);
  const isSaved = isActive || ["confirmed", "noted"].includes(line?.standing);
  if (!isSaved) return t("choose.noted", { choice });
  return doneNotice("choose", [scope], { choice }) + (isEverywhere(scope) ? exceptions(key, value) : "");
}

// Queues the change that marks an entry as "always allow", or else as "always ask".
function markAlways(entry, scope, allow) {
  enqueue(async () => {
    await request("POST", "habitus/always", { key: entry.key, allow }, scope).catch(
      conflictMeans("not-always"),
    );
    return t(allow ? "always-allow.done" : "always-ask.done", { entry: entryName(entry) });
  });
}

// Lets the list of entries take its newest order, and turns it to its first page.
function restartEntries() {
  ui.order = {};
  ui.pages.entries = 0;
}

// Asks the server which entries cover the call in `search`, and shows them unless the owner has typed on.
// No entry holds a call's values, so the page cannot tell that by itself.
async function searchOnServer(search, scope) {
  try {
    search.keys = search.text.trim()
      ? await request("POST", "habitus/search", { text: search.text }, scope)
      : [];
    if (search === ui.search) actions.reorder();
  } catch (error) {
    toast("problem", error.text);
  }
  search.busy = false;
  render();
}

// Returns the part of a file's name that says which scope was exported.
function scopeInFileName({ workspace, preset }) {
  if (workspace === EVERYWHERE) return "all-workspaces";
  const words =
    `${workspace === "/" ? "root" : workspace} ${preset === "primary" ? "" : preset}`.match(
      /[\p{L}\p{N}]+/gu,
    ) ?? [];
  return [...words.join("-")].slice(-60).join("");
}

// Queues an export, and saves the reply as the file `name`.
function download(route, name) {
  const { scope } = loaded;
  enqueue(async () => {
    saveAsJson(name, await request("GET", `habitus/${route}`, null, scope));
    return t("export.done", { name });
  });
}

const actions = {
  // Tries the token that the owner has entered. They may have pasted the whole link.
  unlock(given) {
    storedToken.set({ token: tokenIn(given) ?? given.trim() });
    enqueue();
  },

  // Shows another scope's preferences, and remembers it for this tab.
  showScope({ workspace, preset }) {
    ui.wantedScope = { user: loaded.scope.user, workspace, preset };
    storedScope.set(ui.wantedScope);
    ui.listedRows.clear();
    showChangedView();
  },

  // Asks for a workspace that is not in the menu, and shows it.
  showOtherScope() {
    confirmThen("elsewhere", "primary", otherScopeDialog(), (answers) =>
      actions.showScope({ workspace: answers.get("workspace").trim(), preset: answers.get("preset") }),
    );
  },

  turnPage(list, page) {
    ui.pages[list] = page;
    showChangedView();
  },

  // Changes some fields of the activity filter, and goes back to the first page of events.
  filterActivity(change) {
    ui.filter = { ...ui.filter, ...change };
    ui.pages.activity = 0;
    showChangedView();
  },

  // Shows the entries in their newest order, with those that were waiting.
  reorder() {
    restartEntries();
    showChangedView();
  },

  // Opens or closes the list of the preferences that are not in use.
  toggleAdding() {
    ui.adding = !ui.adding;
    render();
  },

  // Notes a value that is picked in a menu but not applied yet. Picking the `current` one drops the note.
  pick(key, value, current) {
    const id = rowId(loaded.scope, key);
    if (value === current) ui.picks.delete(id);
    else ui.picks.set(id, value);
    render();
  },

  // Makes a value the owner's explicit choice in the shown scope.
  choose(key, value) {
    const { scope } = loaded;
    postChange("choose", { key, value }, ({ counted, active }) => {
      if (!counted) throw new Failure("learning-paused");
      if (ui.picks.get(rowId(scope, key)) === value) ui.picks.delete(rowId(scope, key));
      return () => choiceNotice(scope, key, value, active[key] === value);
    });
  },

  // Answers a scope's open offer. `reply` is {accept}, with `everywhere` to accept it for all workspaces.
  answerOffer(place, reply) {
    const { choices } = place.offer;
    enqueue(async () => {
      await request("POST", "habitus/answer", { choices, ...reply }, place).catch(
        conflictMeans("offer-gone"),
      );
      const shared = reply.everywhere ? Object.entries(choices).filter(([, value]) => value) : [];
      return () =>
        t(reply.accept ? "offer.accepted" : "offer.declined") +
        shared.map(([key, value]) => exceptions(key, value)).join("");
    });
  },

  // Rolls a value back once the owner has confirmed. The server refuses if the value has changed meanwhile.
  rollBack(key, line) {
    const { scope } = loaded;
    const { value, instead } = line;
    const send = async () => {
      await request("POST", "habitus/rollback", { key, value }, scope).catch(conflictMeans("value-changed"));
      const choice = choiceName(key, value);
      return instead
        ? t("rollback.done.instead", { choice, value: valueName(key, instead) })
        : t("rollback.done", { choice });
    };
    confirmThen("rollback", "primary.danger", rollbackDialog(key, line, loaded), () => enqueue(send));
  },

  // Pauses or resumes learning in the shown scope. `route` is "pause" or "resume".
  pauseOrResume(route) {
    const { scope } = loaded;
    postChange(route, {}, () => doneNotice(route, [scope]));
  },

  // Forgets the shown scope once the owner has confirmed, and each other preset that they have ticked.
  forget() {
    const { scope } = loaded;
    const send = async (otherPresets) => {
      const scopes = [scope.preset, ...otherPresets].map((preset) => ({ ...scope, preset }));
      let report;
      for (const where of scopes) report = await request("POST", "habitus/forget", {}, where);
      return doneNotice("forget", scopes) + (report.bytes_may_remain ? t("bytes-remain") : "");
    };
    confirmThen("forget", "primary.danger", forgetDialog(loaded), (answers) =>
      enqueue(() => send(answers.getAll("preset"))),
    );
  },

  // Approves or rejects a proposal to the memory. The first answer stands, so a tab that is behind may get
  // another outcome than it asked for, which is shown as a failure.
  answerProposal({ id }, approve) {
    postChange("memory", { id, approve }, ({ state }) => {
      if (state === (approve ? "confirmed" : "rejected")) return t(`memory.${state}`);
      throw new Failure(lookUp(`error.memory-${state}`) ? `memory-${state}` : "memory-ended");
    });
  },

  // Deletes an approved memory once the owner has confirmed.
  deleteMemory(proposal) {
    const { scope } = loaded;
    const content = [
      h("p.name", memoryText(proposal)),
      h("p.quiet", h("bdi", scopeName(proposal))),
      h("p.quiet", t("delete.text")),
    ];
    const send = async () => {
      await request("DELETE", "habitus/memory", { id: proposal.id }, scope);
      return t("delete.done");
    };
    confirmThen("delete", "primary.danger", content, () => enqueue(send));
  },

  // Saves a change to the approval settings, which the control shows at once.
  // Changes that come during a save share the next one: only the latest of them sends anything.
  configure(change) {
    const { scope } = loaded;
    const unsaved = { ...ui.unsaved, ...change };
    const isLatest = () => ui.unsaved === unsaved;
    const send = async () => {
      if (!isLatest()) return null;
      await request("POST", "habitus/settings", unsaved, scope);
      return t("saved");
    };
    ui.unsaved = unsaved;
    render();
    enqueue(send, () => {
      if (isLatest()) ui.unsaved = {};
    });
  },

  // Marks an entry as "always allow" once the owner has confirmed what it covers.
  alwaysAllow(entry) {
    const { scope } = loaded;
    const content = [
      h("p.name", entryName(entry)),
      entry.covers && h("p", wordsAsViews(entry.covers)),
      h("p.quiet", t("always-allow.text")),
    ];
    confirmThen("always-allow", "primary", content, () => markAlways(entry, scope, true));
  },

  // Marks an entry as "always ask". That only leads to more questions, so it needs no confirming.
  alwaysAsk(entry) {
    markAlways(entry, loaded.scope, false);
  },

  // Removes an entry, which also ends an "always allow" or "always ask" on it.
  revoke(entry) {
    const { scope } = loaded;
    enqueue(async () => {
      await request("DELETE", LEARNING_STORE, { key: entry.key }, scope);
      ui.revoked.add(entry.key);
      const endsAlwaysAsk = entry.status.standing === "always-ask";
      return t(endsAlwaysAsk ? "revoke.done-ask" : "revoke.done", { entry: entryName(entry) });
    });
  },

  // Changes the search's text or workspace. Matches by word show at once, and the server's come later.
  search(change) {
    const { scope } = loaded;
    const search = { ...ui.search, ...change, keys: [], busy: true };
    ui.search = search;
    restartEntries();
    render();
    clearTimeout(searchTimer);
    searchTimer = setTimeout(() => searchOnServer(search, scope), SEARCH_DELAY);
  },

  export: () => download("export", `habitus-preferences-${scopeInFileName(loaded.scope)}.json`),
  exportAll: () => download("export-all", "habitus-everything.json"),
};
