// What the page holds, and how it stays current. Start reading here.
//
// The page is drawn from two things: `loaded`, which is what the server last said, and `ui`, which is what
// the owner has done that the server does not hold. Every change and every refresh goes through `enqueue`.

const REFRESH = 5_000;
// Counting prompts reads every recent call, so the chart waits this long, or until there is a new decision.
const REFRESH_CHART = 30_000;
// After one of these failures the page is emptied, since what it shows may be only for someone else to see.
const SHUT_OUT = [
  "token-missing",
  "token-wrong",
  "token-changed",
  "signed-out",
  "policy-denied",
  "forbidden",
];

let loaded = null;
let ui = freshUi();
let outage = null; // This is the Failure that keeps `loaded` from being current, if any.
let queue = Promise.resolve();
let jobsQueued = 0;
let pressedButton = null; // The owner pressed this last, so it is marked as busy while its change is made.
let toastTimer;

// Returns `ui` as it is before the owner has done anything.
function freshUi() {
  return {
    wantedScope: null, // The owner has picked this scope, and it is not loaded yet.
    picks: new Map(), // These values are picked in menus but not applied yet, by `rowId`.
    unsaved: {}, // These approval settings are changed but not saved yet.
    listedRows: new Set(), // These preference rows have been in use while their scope was shown.
    adding: false, // This is whether "Add a preference" is open.
    revoked: new Set(), // The entries with these keys were revoked from this page.
    order: {}, // Each steady list has its rows here, as they were last drawn.
    pages: {}, // Each paged list has the number of its page here.
    search: { text: "", workspace: "", keys: [] },
    filter: { group: null, hours: null },
  };
}

// Drops all that the page holds and shows of a user.
function emptyPage() {
  loaded = null;
  ui = freshUi();
  byId("dialog").close();
  clearToasts();
  render();
}

// Returns the scopes of the workspace menu: those that the server knows, the paused ones that only this
// browser remembers, and the one that is shown.
function menuPlaces(known, { scope, status }) {
  const menu = new Map(known.map((place) => [scopeId(place), { ...place, user: scope.user }]));
  for (const place of storedPauses.get() ?? []) {
    if (place.user === scope.user && !menu.has(scopeId(place))) menu.set(scopeId(place), place);
  }
  menu.set(scopeId(scope), { ...menu.get(scopeId(scope)), ...scope, paused: status.paused });
  return [...menu.values()];
}

// Has this browser remember which of these scopes are paused.
function storePauses(places) {
  const paused = places.filter((place) => place.paused);
  storedPauses.set(paused.map(({ user, workspace, preset }) => ({ user, workspace, preset, paused: true })));
}

// Fetches all that the page shows into `loaded`, or throws a Failure and leaves that as it was.
async function load() {
  // Each request names the user, so that the replies cannot be about two different ones.
  const where =
    ui.wantedScope ?? loaded?.scope ?? storedScope.get() ?? (await request("GET", "habitus/state")).scope;
  const get = (path) => request("GET", path, null, where);
  const post = (path, body) => request("POST", path, body, where);
  const [state, known, entries, { events, latest }] = await Promise.all([
    get("habitus/state"),
    get("habitus/places"),
    get("habitus/entries"),
    post("habitus/activity", { ...ui.filter, utc_offset: utcOffset() }),
  ]);
  const isChartDue = !loaded || latest !== loaded.latest || Date.now() - loaded.chartAt >= REFRESH_CHART;
  const keys = [...entriesOnScreen({ entries }), ...nearlyLearned({ entries })].map((entry) => entry.key);
  const [current, days] = await Promise.all([
    keys.length ? post("habitus/current", { keys }) : {},
    isChartDue ? post("habitus/prompts", { utc_offset: utcOffset() }) : loaded.days,
  ]);
  const places = menuPlaces(known, state);
  const workspaces = places.map((place) => place.workspace);
  const at = Date.now();
  const chartAt = isChartDue ? at : loaded.chartAt;
  storePauses(places);
  loaded = { ...state, entries, current, events, latest, days, places, workspaces, at, chartAt };
  if (ui.wantedScope === where) ui.wantedScope = null;
}

// Loads the page again, and sets `outage` if that fails. If another user has signed in, or the scope that the
// owner picked cannot be shown, it tries again without that scope.
async function refresh() {
  try {
    await load();
    outage = null;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const hasPickedScope = ui.wantedScope ? loaded : storedScope.get();
    const isPickRefused = hasPickedScope && ["policy-denied", "invalid-scope"].includes(error.code);
    if (error.code === "other-user" || isPickRefused) {
      if (isPickRefused && loaded) toast("problem", error.text);
      else emptyPage();
      ui.wantedScope = null;
      storedScope.set(null);
      return refresh();
    }
    outage = error;
    byId("dialog").close();
    if (SHUT_OUT.includes(error.code)) emptyPage();
  }
}

// Queues a job that makes `change`, if one is given, and then refreshes the page. Jobs run one at a time, so
// that their replies cannot cross.
//
// `change` returns the notice for the owner, or a function that words it once the page is refreshed.
// `onSettled` is called just before the page is drawn, whether or not the change was made.
function enqueue(change, onSettled) {
  const busyButton = change && pressedButton;
  if (change) {
    pressedButton = null;
    busyButton?.setAttribute("aria-busy", "true");
    toast("news", t("working"), { stays: true });
  }
  jobsQueued += 1;
  queue = queue
    .then(() => runJob(change, onSettled))
    .catch(reportError)
    .finally(() => {
      jobsQueued -= 1;
      busyButton?.removeAttribute("aria-busy");
    });
}

// Runs one job of `enqueue`, and tells the owner how its change went.
async function runJob(change, onSettled) {
  const user = loaded?.scope.user;
  let news, failure;
  try {
    news = await change?.();
  } catch (error) {
    failure = error;
  }
  // If the server was silent, a refresh would only make the owner wait as long again to hear of it.
  if (failure?.code === "silent") outage = failure;
  else await refresh();
  onSettled?.();
  render();
  if (failure && !(failure instanceof Failure)) throw failure;
  if (!change) return;
  if (failure && loaded) toast("problem", failure.text);
  else if (loaded?.scope.user !== user)
    clearToasts(); // The notice was for the user who has left.
  else toast("news", typeof news === "function" ? news() : news);
}

// Shows a notice in place of any other. Its `kind` is "news", which goes after a time to read it unless it
// `stays`, or "problem", which stays until it is dismissed or something else happens.
function toast(kind, text, { stays } = {}) {
  clearTimeout(toastTimer);
  patch(byId("news"), [kind === "news" && text]);
  patch(
    byId("problem"),
    kind === "problem" ? [h("span", text), button("button", t("dismiss"), clearToasts)] : [],
  );
  if (kind === "news" && text && !stays) toastTimer = setTimeout(clearToasts, 4000 + 100 * text.length);
}

function clearToasts() {
  toast("news", "");
}

// Returns the form in which the owner enters the page's token.
function tokenForm() {
  const onsubmit = (event) => {
    event.preventDefault();
    actions.unlock(byId("token").value);
  };
  return h(
    "form.row",
    { onsubmit },
    h("label", { htmlFor: "token" }, t("token")),
    h("input.grow", { id: "token", type: "password", required: true, autocomplete: "off" }),
    h("button.primary", t("unlock")),
  );
}

// Returns the card that says why the page is not current, with a way to enter the token or to try again.
function outageView({ code, text }) {
  const title = lookUp(`outage.${code}`);
  return h(
    loaded ? "div.card.outage.over" : "div.card.outage",
    h("h2", title ?? t("outage.other")),
    h("p", title ? t(`outage.${code}.cure`) : text),
    loaded && h("p.quiet", t("outage.since", { time: moment(loaded.at) })),
    code.startsWith("token-") ? tokenForm() : button("button.primary", t("retry"), () => enqueue()),
  );
}

// Draws the page, and keeps what the owner is pointing at in its place.
const render = () => drawAnchored(drawPage);

// Draws the header, any outage, and the cards. During an outage the cards stay, but cannot be used.
function drawPage() {
  const focused = document.activeElement;
  const focusedCard = focused?.closest("section")?.id;
  drawHeader();
  patch(byId("outage"), [outage && outageView(outage)]);
  byId("cards").inert = Boolean(outage);
  patch(byId("cards"), loaded ? allCards(loaded) : []);
  drawSkipLinks();
  // If the focused control has gone, a keyboard goes on from the title of its card.
  if (focused && !focused.isConnected)
    (byId(`${focusedCard}-title`) ?? byId("preferences-title"))?.focus({ preventScroll: true });
}

// Returns the cards in the order of the page: two that span it, and then two columns.
function allCards(state) {
  return [
    summaryCard(state),
    questionsCard(state),
    h("div.column", learningCard(state)),
    h("div.column", preferencesCard(state), activityCard(state), memoryCard(state), exportCard()),
  ];
}

// Shows which language is chosen, and whose page this is.
function drawHeader() {
  document.documentElement.lang = LOCALES[language];
  byId("languages").setAttribute("aria-label", t("language"));
  for (const choice of byId("languages").children)
    choice.setAttribute("aria-pressed", choice.value === language);
  byId("tagline").textContent = loaded ? t("tagline", { user: visible(loaded.scope.user) }) : "";
}

// Draws a link to each card, by which a keyboard can skip the cards before it.
function drawSkipLinks() {
  const link = ({ id }) => h("a", { key: id, href: `#${id}-title` }, byId(`${id}-title`).textContent);
  byId("skip").setAttribute("aria-label", t("skip"));
  patch(byId("skip"), outage ? [] : [...byId("cards").querySelectorAll("section")].map(link));
}

// Refreshes the page, unless it is hidden or a job is queued that will do so anyway.
function poll() {
  if (!document.hidden && !jobsQueued) enqueue();
}

// Takes any token from the address, and loads the page.
function start() {
  takeToken();
  enqueue();
}

for (const choice of byId("languages").children) {
  choice.onclick = () => {
    language = choice.value;
    localStorage.setItem("habitus-language", language);
    clearToasts();
    render();
  };
}
byId("dialog").onclose = ({ target }) => {
  // The event comes late, so the next dialog may be open by now.
  if (!target.open) target.replaceChildren();
};
setInterval(poll, REFRESH);
addEventListener("focus", poll);
addEventListener("visibilitychange", poll);
addEventListener("hashchange", start);
start();
