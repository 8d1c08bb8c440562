// The token, the requests, and what each control does.

const BASE = location.pathname.replace(/\/?$/, "/");
const STORE = "auto-approval-llm/learning-store";
const $ = (id) => document.getElementById(id);

let token = "";
let state = null;
let locked = false;
let scope = JSON.parse(sessionStorage.getItem(`habitus-scope:${BASE}`));
let queue = Promise.resolve();
let toastTimer;

function keepToken(given) {
  token = given;
  sessionStorage.setItem(`habitus-token:${BASE}`, token);
}

// The token moves from the link to this tab's storage, so that it is not copied or shown with the address.
function takeToken() {
  const linked = `${location.hash}${location.search}`.match(/[#?&]token=([^#?&]+)/);
  keepToken(linked ? decodeURIComponent(linked[1]) : sessionStorage.getItem(`habitus-token:${BASE}`) ?? "");
  if (linked) {
    history.replaceState(null, "", location.pathname);
    scope = null;
  }
}

async function request(method, path, body, where) {
  const query = where ? `?${new URLSearchParams({ workspace: where.workspace, preset: where.preset })}` : "";
  const headers = { authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}`, "content-type": "application/json" };
  let response, reply;
  try {
    response = await fetch(`${location.origin}${BASE}api/${path}${query}`, { method, headers, body: body && JSON.stringify(body) });
    reply = await response.json();
  } catch {
    throw new Error(t("offline"));
  }
  locked = response.status === 401;
  if (locked) throw new Error(token ? t("locked.wrong") : "");
  if (!reply.ok) throw new Error(t("failed", { message: visible(reply.message ?? response.statusText) }));
  return reply.value;
}

function toast(id, text) {
  clearTimeout(toastTimer);
  $("news").textContent = $("problem").textContent = "";
  $(id).textContent = text;
  toastTimer = setTimeout(() => { $(id).textContent = ""; }, 4000 + 100 * text.length);
}

function render() {
  const focused = document.activeElement;
  const section = focused?.closest("section")?.id;
  document.documentElement.lang = LOCALES[ui.language];
  $("languages").setAttribute("aria-label", t("language"));
  for (const choice of $("languages").children) choice.setAttribute("aria-pressed", choice.value === ui.language);
  $("tagline").textContent = state && !locked ? t("tagline", { user: visible(state.scope.user) }) : "";
  $("main").replaceChildren(...[locked ? lockedView(actions) : state ? settingsView(state, actions) : unavailableView(actions)].flat());
  // A keyboard keeps its place: on the same control, or if that has gone, on its card.
  if (focused && !focused.isConnected) ($(focused.id) ?? $(`${section}-title`))?.focus({ preventScroll: true });
}

// Runs `change`, then shows what the server now holds. One at a time, so that replies cannot cross.
function act(change) {
  queue = queue.then(async () => {
    const before = JSON.stringify([state, locked]);
    let news, problem;
    try {
      news = await change?.();
    } catch (error) {
      problem = error.message;
    }
    try {
      const [rest, { entries }] = await Promise.all([request("GET", "habitus/state", null, scope), request("GET", STORE)]);
      state = { ...rest, entries };
    } catch (error) {
      problem ??= error.message;
    }
    scope = state?.scope ?? null;
    sessionStorage.setItem(`habitus-scope:${BASE}`, JSON.stringify(scope));
    if (change || before !== JSON.stringify([state, locked])) render();
    if (problem || news) toast(problem ? "problem" : "news", problem || news);
  });
}

// Sends a change for the scope that is on the screen now, whatever is picked while it waits its turn.
function post(name, body, news, where = state.scope) {
  act(async () => news(await request("POST", `habitus/${name}`, body, where)));
}

function confirmed(name, subject, proceed) {
  const [dialog, where] = [$("dialog"), state.scope];
  dialog.replaceChildren(
    h("h2", { id: "dialog-title" }, t(`${name}.title`)),
    h("p.name", h("bdi", subject)),
    h("p.quiet", { id: "dialog-text" }, t(`${name}.text`)),
    h("div.row.end",
      button("button", "cancel", t("cancel"), () => dialog.close()),
      button("button.primary.danger", "confirm", t(name), () => {
        dialog.close();
        proceed(where);
      })));
  dialog.showModal();
}

const actions = {
  reload: () => act(() => {}),
  unlock: (given) => act(() => keepToken(given)),
  expand(name) {
    if (!ui.expanded.delete(name)) ui.expanded.add(name);
    render();
  },
  show: ({ workspace, preset }) => act(() => {
    scope = { workspace, preset };
  }),
  configure: (change) => post("settings", change, () => t("saved")),
  revoke: ({ key }) => act(async () => {
    await request("DELETE", STORE, { key });
    return t("entries.revoked");
  }),
  control: (name) => post(name, {}, () => t(`${name}.done`)),
  choose: (key, value) => post("choose", { key, value }, ({ counted, active }) =>
    t(!counted ? "choose.ignored" : key in active ? "saved" : "choose.noted")),
  rollback: ({ key, value }) => confirmed("rollback", `${keyName(key)}: ${valueName(key, value)}`, (where) =>
    post("rollback", { key }, () => t("rollback.done"), where)),
  forget: () => confirmed("forget", scopeName(state.scope), (where) =>
    post("forget", {}, (report) => t(report.bytes_may_remain ? "forget.remains" : "forget.done"), where)),
  answer: ({ id }, approve) => post("memory", { id, approve }, (record) =>
    lookUp(`memory.${record.state}`) ?? t("memory.ended")),
  download: () => act(async () => {
    const exported = await request("GET", "habitus/export", null, state.scope);
    const href = URL.createObjectURL(new Blob([`${JSON.stringify(exported, null, 2)}\n`], { type: "application/json" }));
    h("a", { href, download: "habitus-preferences.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return t("export.done");
  }),
};

const preferred = localStorage.getItem("habitus-language") ?? navigator.language;
ui.language = preferred.startsWith("zh") ? "zh" : "en";
for (const choice of $("languages").children) {
  choice.onclick = () => {
    localStorage.setItem("habitus-language", (ui.language = choice.value));
    toast("news", "");
    render();
  };
}
// The host goes on learning while this tab is in the background.
addEventListener("focus", () => state && !locked && !$("dialog").open && act());
addEventListener("hashchange", () => act(takeToken));
act(takeToken);
