// The card of learned approvals: its settings, and the list of entries.

const ENTRIES_ON_A_PAGE = 8;

// Returns a row that has a setting's label and hint beside its `control`, which must have an id.
function settingRow(label, hint, control) {
  const hintId = `${control.key}-hint`;
  control.props["aria-describedby"] = hintId;
  const name = h("label.name", { htmlFor: control.key }, label);
  return h(
    "div.row.ruled",
    { key: control.key },
    h("div.grow", name, h("p.quiet", { id: hintId }, hint)),
    control,
  );
}

// Returns the entries that the search finds. First come those that the server says cover the typed call, and
// then those that hold each typed word, or whose key begins with it.
function foundEntries({ entries }) {
  const { text, workspace, keys } = ui.search;
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const holdsWords = (entry) => {
    const all =
      `${wordsAsText(entry.covers ?? entry.title)} ${entry.skeleton} ${entry.workspace}`.toLowerCase();
    return words.every((word) => all.includes(word) || (word.length >= 4 && entry.key.startsWith(word)));
  };
  const here = entries.filter((entry) => workspace === "" || entry.workspace === workspace);
  const covers = (entry) => keys.includes(entry.key);
  return [...here.filter(covers), ...here.filter((entry) => !covers(entry) && holdsWords(entry))];
}

// Returns the entries on the page that the list is turned to.
function entriesOnScreen(state) {
  const { rows } = steadyRows("entries", foundEntries(state));
  return pageOf("entries", rows, ENTRIES_ON_A_PAGE).shown;
}

// Returns how an entry's row says that it stands: its badge's `label` and `tone`, and `why`.
// Until the server has looked at the entry's project, the row does not claim to know.
function standingOf(entry, { current, obstacle }) {
  const status = current[entry.key];
  if (entry.gone) return { label: t(ui.revoked.has(entry.key) ? "entries.revoked" : "entries.ended") };
  if (!status) return { label: t("entries.checking") };
  const { standing, releases, lacks, words } = status;
  if (releases && obstacle) return { label: t("entries.asks"), tone: "warn", why: t(`obstacle.${obstacle}`) };
  const label = lookUp(`standing.${standing}`) ?? t("entries.asks");
  const why = standing.startsWith("always-") ? "" : t("why", { why: wordsAsText(words) });
  if (!releases) return { label, tone: !lacks && "warn", why, standing };
  const ending = standing === "always-allow" ? "entry.ends.unused" : "entry.ends.day";
  const ends = entry.ends_at ? t(ending, { day: day(entry.ends_at) }) : "";
  return { label, tone: "good", why: why + ends, standing };
}

// Returns an entry's row: what it covers, how it stands, and its three buttons.
function entryRow(entry, state) {
  const { label, tone, why, standing } = standingOf(entry, state);
  const id = entry.key.slice(0, 8);
  const control = (selector, name, action, isOff) =>
    button(selector, t(name), !entry.gone && !isOff && (() => action(entry)), `${entryName(entry)} #${id}`);
  return h(
    entry.gone ? "li.entry.gone" : "li.entry",
    { key: entry.key },
    h("div.row.wrap", h("span.name", wordsAsViews(entry.title)), badge(label, tone)),
    entry.covers && h("p.covers", t("entry.covers"), wordsAsViews(entry.covers)),
    h("p.quiet", why),
    h(
      "p.quiet",
      h("bdi", entry.workspace ? visible(entry.workspace) : t("everywhere")),
      ` · ${day(entry.last_at)} · #${id}`,
      ui.search.keys.includes(entry.key) && h("strong", ` · ${t("entries.match")}`),
    ),
    h(
      "div.row.wrap.end",
      control(
        "button",
        "always-allow",
        actions.alwaysAllow,
        ["always-allow", "always-ask"].includes(standing),
      ),
      control("button", "always-ask", actions.alwaysAsk, standing === "always-ask"),
      control("button.danger", "revoke", actions.revoke),
    ),
  );
}

// Returns the search box, and the menu that narrows the entries to one workspace.
function searchBar({ entries }) {
  const { text, workspace } = ui.search;
  const workspaces = [...new Set([...entries.map((entry) => entry.workspace), workspace])]
    .filter(Boolean)
    .sort();
  return h(
    "div.row.wrap",
    { id: "search", role: "search" },
    h("input.grow", {
      type: "search",
      value: text,
      placeholder: t("entries.search"),
      "aria-label": t("entries.search"),
      autocomplete: "off",
      spellcheck: false,
      oninput: ({ target }) => actions.search({ text: target.value }),
    }),
    h(
      "select",
      {
        value: workspace,
        "aria-label": t("entries.filter"),
        onchange: ({ target }) => actions.search({ workspace: target.value }),
      },
      h("option", { value: "" }, t("entries.anywhere")),
      workspaces.map((value) =>
        h("option", { key: value, value }, scopeName({ workspace: value }, workspaces)),
      ),
    ),
  );
}

// Returns the search bar and a page of entries, with a note if new ones wait to be shown.
function entriesList(state) {
  const { text, workspace, busy } = ui.search;
  const { rows, waiting } = steadyRows("entries", foundEntries(state));
  if (!rows.length && !text && !workspace)
    return h("p.empty", t(state.settings.enabled ? "entries.none" : "entries.off"));
  return [
    searchBar(state),
    !rows.length && h("p.empty", t(busy ? "entries.searching" : "entries.unmatched")),
    pagedList("entries", rows, ENTRIES_ON_A_PAGE, (entry) => entryRow(entry, state)),
    waiting > 0 &&
      h(
        "div.row.note",
        { key: "waiting" },
        h("p.grow", t("entries.waiting", { n: waiting })),
        button("button", t("entries.show"), actions.reorder),
      ),
  ];
}

// Returns the folded explanation of how learning works under this host's settings.
function howItWorks({ reviewed, session_cap: sessionCap, max_entries: maxEntries }) {
  const points = [1, 2, reviewed ? 3 : "3.unreviewed", 4, 5, `6.${sessionCap}`, 7];
  const items = points.map((point) => h("li", t(`learning.${point}`, { n: maxEntries })));
  return h("details", h("summary", t("learning.how")), h("ul.bullets.quiet", items));
}

// Returns the whole card. A setting that is still being saved is shown as the owner has set it.
function learningCard(state) {
  const { enabled, threshold, locked } = { ...state.settings, ...ui.unsaved };
  const { obstacle, places } = state;
  const toggle = h("input.switch", {
    id: "enabled",
    type: "checkbox",
    role: "switch",
    checked: enabled,
    disabled: locked,
    onchange: ({ target }) => actions.configure({ enabled: target.checked }),
  });
  const thresholdMenu = h(
    "select",
    {
      id: "threshold",
      value: threshold,
      disabled: locked,
      onchange: ({ target }) => actions.configure({ threshold: Number(target.value) }),
    },
    [2, 3, 4, 5, 6, 7, 8, 9, 10].map((n) => h("option", String(n))),
  );
  const whileOn = obstacle ? "learning.counting" : "learning.on";
  const isPausedEverywhere = places.some((place) => place.paused && isEverywhere(place));
  return card(
    "learning",
    null,
    locked && h("p.note", t("learning.locked")),
    settingRow(t("learning.enabled"), t(enabled ? whileOn : "learning.off"), toggle),
    enabled &&
      obstacle &&
      h(
        "p.note",
        { id: "obstacle" },
        h("strong", t(`obstacle.${obstacle}`)),
        " ",
        t(`obstacle.${obstacle}.cure`),
      ),
    enabled && isPausedEverywhere && h("p.note", { id: "paused" }, t("learning.paused")),
    settingRow(t("learning.threshold"), t("learning.after", { n: threshold }), thresholdMenu),
    howItWorks(state),
    h("h3", t("entries.title")),
    entriesList(state),
  );
}
