// What the page holds, and how it stays current.

const REFRESH = 5_000;
const REFRESH_CHART = 30_000; // Counting prompts reads every recent call, so it waits for this or for a new decision.
// After these, what is on the screen may be someone else's to see.
const SHUT_OUT = ["token-missing", "token-wrong", "token-changed", "signed-out", "policy-denied", "forbidden"];

let data = null; // the server's latest state
let outage = null; // the Failure that keeps it from being current
let ui = untouched(); // what the owner has done that the server does not hold
let queue = Promise.resolve();
let waiting = 0;
let pressed = null; // the button that the owner pressed last
let toastTimer;

function untouched() {
  return {
    wanted: null, // the scope that they have picked, until it is loaded
    picks: new Map(), // values that are picked and not applied yet
    unsaved: {},
    leading: new Set(), // the preference rows that have been in use while their scope was shown
    adding: false,
    revoked: new Set(),
    order: {}, // by list: its rows as they were last drawn
    pages: {},
    search: { text: "", workspace: "", keys: [] },
    filter: { group: null, hours: null },
  };
}

function clear() {
  [data, ui] = [null, untouched()];
  $("dialog").close();
  toast("news", "");
  render();
}

// The workspace menu: those that the server knows, the paused ones that only this browser does, and the one shown.
function placesOf(places, { scope, status }) {
  const menu = new Map(places.map((place) => [scopeId(place), { ...place, user: scope.user }]));
  for (const place of keptPauses.get() ?? []) {
    if (place.user === scope.user && !menu.has(scopeId(place))) menu.set(scopeId(place), place);
  }
  return [...menu.set(scopeId(scope), { ...menu.get(scopeId(scope)), ...scope, paused: status.paused }).values()];
}

async function load() {
  // Each request names the user, so that their replies cannot be about two.
  const where = ui.wanted ?? data?.scope ?? keptScope.get() ?? (await request("GET", "habitus/state")).scope;
  const get = (path) => request("GET", path, null, where);
  const send = (path, body) => request("POST", path, body, where);
  const [state, known, entries, { events, latest }] = await Promise.all([
    get("habitus/state"), get("habitus/places"), get("habitus/entries"), send("habitus/activity", { ...ui.filter, utc_offset: utcOffset() }),
  ]);
  const recount = !data || latest !== data.latest || Date.now() - data.counted >= REFRESH_CHART;
  const keys = [...entriesOnScreen({ entries }), ...nearest({ entries })].map((entry) => entry.key);
  const [current, days] = await Promise.all([
    keys.length ? send("habitus/current", { keys }) : {},
    recount ? send("habitus/prompts", { utc_offset: utcOffset() }) : data.days,
  ]);
  const [places, at] = [placesOf(known, state), Date.now()];
  keptPauses.set(places.filter((place) => place.paused).map(({ user, workspace, preset }) => ({ user, workspace, preset, paused: true })));
  const workspaces = places.map((place) => place.workspace);
  data = { ...state, entries, current, events, latest, days, places, workspaces, at, counted: recount ? at : data.counted };
  if (ui.wanted === where) ui.wanted = null;
}

async function refresh() {
  try {
    await load();
    outage = null;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // The user has changed, or the workspace that was picked cannot be shown: start again without it.
    const refused = ["policy-denied", "invalid-scope"].includes(error.code) && (ui.wanted ? data : keptScope.get());
    if (error.code === "other-user" || refused) {
      if (refused && data) toast("problem", error.text);
      else clear();
      keptScope.set((ui.wanted = null));
      return refresh();
    }
    outage = error;
    $("dialog").close();
    if (SHUT_OUT.includes(error.code)) clear();
  }
}

// Runs `change`, then shows what the server now holds. One at a time, so that replies cannot cross.
// `change` gives the news for the owner, or a function that words it from what the server then holds.
function act(change, settled) {
  const busy = change && pressed;
  if (change) {
    pressed = null;
    busy?.setAttribute("aria-busy", "true");
    toast("news", t("working"), { stays: true });
  }
  waiting += 1;
  queue = queue.then(async () => {
    const user = data?.scope.user;
    const [news, failure] = await Promise.resolve().then(change).then((text) => [text], (error) => [null, error]);
    if (failure?.code === "silent") outage = failure; // or the owner would wait as long again to hear of it
    else await refresh();
    settled?.();
    render();
    if (failure && !(failure instanceof Failure)) throw failure;
    if (failure && data) toast("problem", failure.text);
    else if (change) toast("news", data?.scope.user === user && (typeof news === "function" ? news() : news));
  }).catch(reportError).finally(() => {
    waiting -= 1;
    busy?.removeAttribute("aria-busy");
  });
}

// A problem stays until it is dismissed, or something else happens.
function toast(id, text, { stays } = {}) {
  clearTimeout(toastTimer);
  patch($("news"), [id === "news" && text]);
  patch($("problem"), id === "problem" ? [h("span", text), button("button", t("dismiss"), () => toast("news", ""))] : []);
  if (id === "news" && text && !stays) toastTimer = setTimeout(() => toast("news", ""), 4000 + 100 * text.length);
}

function outageView({ code, text }) {
  const onsubmit = (event) => {
    event.preventDefault();
    actions.unlock($("token").value);
  };
  const known = lookUp(`outage.${code}`);
  return h(data ? "div.card.outage.over" : "div.card.outage",
    h("h2", known ?? t("outage.other")),
    h("p", known ? t(`outage.${code}.cure`) : text),
    data && h("p.quiet", t("outage.since", { time: moment(data.at) })),
    code.startsWith("token-")
      ? h("form.row", { onsubmit }, h("label", { htmlFor: "token" }, t("token")),
        h("input.grow", { id: "token", type: "password", required: true, autocomplete: "off" }), h("button.primary", t("unlock")))
      : button("button.primary", t("retry"), () => act()));
}

const render = () => anchored(draw);

function draw() {
  const focused = document.activeElement;
  const section = focused?.closest("section")?.id;
  document.documentElement.lang = LOCALES[language];
  $("languages").setAttribute("aria-label", t("language"));
  for (const choice of $("languages").children) choice.setAttribute("aria-pressed", choice.value === language);
  $("tagline").textContent = data ? t("tagline", { user: visible(data.scope.user) }) : "";
  patch($("outage"), [outage && outageView(outage)]);
  $("cards").inert = Boolean(outage);
  patch($("cards"), data ? [
    summaryCard(data),
    questionsCard(data),
    h("div.column", learningCard(data)),
    h("div.column", preferencesCard(data), activityCard(data), memoryCard(data), dataCard()),
  ] : []);
  const links = [...$("cards").querySelectorAll("section")].map(({ id }) => h("a", { key: id, href: `#${id}-title` }, $(`${id}-title`).textContent));
  $("skip").setAttribute("aria-label", t("skip"));
  patch($("skip"), outage ? [] : links);
  // If the focused control has gone, a keyboard goes on from its card.
  if (focused && !focused.isConnected) ($(`${section}-title`) ?? $("preferences-title"))?.focus({ preventScroll: true });
}

for (const choice of $("languages").children) {
  choice.onclick = () => {
    localStorage.setItem("habitus-language", (language = choice.value));
    toast("news", "");
    render();
  };
}
$("dialog").onclose = () => $("dialog").open || $("dialog").replaceChildren();

const poll = () => document.hidden || waiting || act();
setInterval(poll, REFRESH);
addEventListener("focus", poll);
addEventListener("visibilitychange", poll);
const start = () => {
  takeToken();
  act();
};
addEventListener("hashchange", start);
start();
