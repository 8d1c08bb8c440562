// What each control does.

let searchTimer;

// A change is for the user and scope that were on the screen, whatever happens while it waits its turn.
function post(name, body, news) {
  const { scope } = data;
  act(async () => news(await request("POST", `habitus/${name}`, body, scope)));
}

function ask(name, kind, content, proceed) {
  const onsubmit = (event) => {
    event.preventDefault();
    const answers = new FormData(event.target);
    $("dialog").close();
    proceed(answers);
  };
  $("dialog").replaceChildren(update(null, h("form", { onsubmit },
    h("h2", { id: "dialog-title" }, t(`${name}.title`)),
    content,
    h("div.row.end", button("button", t("cancel"), () => $("dialog").close()), h(`button.${kind}`, t(`${name}.confirm`))))));
  $("dialog").showModal();
  if (kind.includes("danger")) $("dialog").querySelector(".end button").focus(); // so that a second Enter cancels
}

// In place of the API's general word for it.
const meaning = (code, own) => (error) => Promise.reject(error.code === code ? new Failure(own) : error);

// Shows a change of view at once, and then what the server says of it.
function look() {
  toast("news", "");
  render();
  act();
}

const actions = {
  unlock(given) {
    keptToken.set({ token: tokenIn(given) ?? given.trim() });
    act();
  },
  show({ workspace, preset }) {
    keptScope.set((ui.wanted = { user: data.scope.user, workspace, preset }));
    ui.leading.clear();
    look();
  },
  turn(name, page) {
    ui.pages[name] = page;
    look();
  },
  filter(change) {
    [ui.filter, ui.pages.activity] = [{ ...ui.filter, ...change }, 0];
    look();
  },
  reorder() {
    [ui.order, ui.pages.entries] = [{}, 0];
    look();
  },
  toggleAdding() {
    ui.adding = !ui.adding;
    render();
  },
  elsewhere: () => ask("elsewhere", "primary", naming(), (answers) =>
    actions.show({ workspace: answers.get("workspace").trim(), preset: answers.get("preset") })),
  pick(key, value, current) {
    ui.picks[value === current ? "delete" : "set"](scopeId(data.scope) + key, value);
    render();
  },
  choose(key, value) {
    const { scope } = data;
    post("choose", { key, value }, ({ counted, active }) => {
      if (!counted) throw new Failure("learning-paused");
      if (ui.picks.get(scopeId(scope) + key) === value) ui.picks.delete(scopeId(scope) + key);
      const choice = choiceName(key, value);
      // How it stands is known only once the page has been read again.
      return () => {
        const line = data.rows.find((row) => row.key === key)?.lines.find((line) => line.value === value);
        const isSaved = active[key] === value || ["confirmed", "noted"].includes(line?.standing);
        if (!isSaved) return t("choose.noted", { choice });
        return done("choose", [scope], { choice }) + (isEverywhere(scope) ? exceptions(key, value) : "");
      };
    });
  },
  answer: (place, reply) => act(async () => {
    await request("POST", "habitus/answer", { choices: place.offer.choices, ...reply }, place).catch(meaning("conflict", "offer-gone"));
    const shared = reply.everywhere ? Object.entries(place.offer.choices).filter(([, value]) => value) : [];
    return () => t(reply.accept ? "offer.accepted" : "offer.declined") + shared.map((choice) => exceptions(...choice)).join("");
  }),
  rollback(key, line) {
    const [{ scope }, { value, instead }] = [data, line];
    ask("rollback", "primary.danger", rollingBack(key, line, data), () => act(async () => {
      await request("POST", "habitus/rollback", { key, value }, scope).catch(meaning("conflict", "value-changed"));
      return t(instead ? "rollback.done.instead" : "rollback.done", { choice: choiceName(key, value), value: instead && valueName(key, instead) });
    }));
  },
  control(name) {
    const { scope } = data;
    post(name, {}, () => done(name, [scope]));
  },
  forget() {
    const { scope } = data;
    ask("forget", "primary.danger", forgetting(data), (answers) => act(async () => {
      const scopes = [scope.preset, ...answers.getAll("preset")].map((preset) => ({ ...scope, preset }));
      let report;
      for (const where of scopes) report = await request("POST", "habitus/forget", {}, where);
      return done("forget", scopes) + (report.bytes_may_remain ? t("bytes-remain") : "");
    }));
  },
  // The first answer stands, so a tab that is behind may get another outcome than it asked for.
  approve: ({ id }, approve) => post("memory", { id, approve }, ({ state }) => {
    if (state === (approve ? "confirmed" : "rejected")) return t(`memory.${state}`);
    throw new Failure(lookUp(`error.memory-${state}`) ? `memory-${state}` : "memory-ended");
  }),
  deleteMemory(proposal) {
    const { scope } = data;
    const content = [h("p.name", memoryText(proposal)), h("p.quiet", h("bdi", scopeName(proposal))), h("p.quiet", t("delete.text"))];
    ask("delete", "primary.danger", content, () => act(async () => {
      await request("DELETE", "habitus/memory", { id: proposal.id }, scope);
      return t("delete.done");
    }));
  },
  // The control shows the latest press at once. Presses that come during a save share the next one.
  configure(change) {
    const { scope } = data;
    const unsaved = (ui.unsaved = { ...ui.unsaved, ...change });
    render();
    act(async () => {
      if (ui.unsaved !== unsaved) return null;
      await request("POST", "habitus/settings", unsaved, scope);
      return t("saved");
    }, () => { if (ui.unsaved === unsaved) ui.unsaved = {}; });
  },
  // `name` is revoke, always-allow or always-ask.
  amend(name, entry) {
    const [{ scope }, { key }] = [data, entry];
    const send = () => act(async () => {
      if (name === "revoke") await request("DELETE", STORE, { key }, scope).then(() => ui.revoked.add(key));
      else await request("POST", "habitus/always", { key, allow: name === "always-allow" }, scope).catch(meaning("conflict", "not-always"));
      const endsAlwaysAsk = name === "revoke" && entry.stands.standing === "always-ask";
      return t(endsAlwaysAsk ? "revoke.done-ask" : `${name}.done`, { entry: entryName(entry) });
    });
    if (name !== "always-allow") return send();
    return ask(name, "primary", [h("p.name", entryName(entry)), entry.covers && h("p", worded(entry.covers)), h("p.quiet", t("always-allow.text"))], send);
  },
  search(change) {
    const { scope } = data;
    const search = (ui.search = { ...ui.search, ...change, keys: [], busy: true });
    [ui.order, ui.pages.entries] = [{}, 0];
    render();
    clearTimeout(searchTimer);
    // No entry holds a call's values, so only the server can tell which entry a whole call belongs to.
    searchTimer = setTimeout(async () => {
      try {
        search.keys = search.text.trim() ? await request("POST", "habitus/search", { text: search.text }, scope) : [];
        if (search === ui.search) actions.reorder();
      } catch (error) {
        toast("problem", error.text);
      }
      search.busy = false;
      render();
    }, 200);
  },
  export: () => download("export", `habitus-preferences-${fileName(data.scope)}.json`),
  exportAll: () => download("export-all", "habitus-everything.json"),
};

function fileName({ workspace, preset }) {
  if (workspace === EVERYWHERE) return "all-workspaces";
  const words = `${workspace === "/" ? "root" : workspace} ${preset === "primary" ? "" : preset}`.match(/[\p{L}\p{N}]+/gu) ?? [];
  return [...words.join("-")].slice(-60).join("");
}

function download(route, name) {
  const { scope } = data;
  act(async () => {
    save(name, await request("GET", `habitus/${route}`, null, scope));
    return t("export.done", { name });
  });
}
