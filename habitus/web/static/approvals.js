// The card of learned approvals.

function setting(label, hint, control) {
  control.props["aria-describedby"] = `${control.key}-hint`;
  const name = h("label.name", { htmlFor: control.key }, label);
  return h("div.row.ruled", { key: control.key }, h("div.grow", name, h("p.quiet", { id: `${control.key}-hint` }, hint)), control);
}

const ENTRIES_ON_A_PAGE = 8;

function found({ entries }) {
  const { text, workspace, keys } = ui.search;
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const holdsWords = (entry) => {
    const all = `${plain(entry.covers ?? entry.title)} ${entry.skeleton} ${entry.workspace}`.toLowerCase();
    return words.every((word) => all.includes(word) || (word.length >= 4 && entry.key.startsWith(word)));
  };
  const here = entries.filter((entry) => [entry.workspace, ""].includes(workspace));
  const covers = (entry) => keys.includes(entry.key);
  return [...here.filter(covers), ...here.filter((entry) => !covers(entry) && holdsWords(entry))];
}

const entriesOnScreen = (state) => pageOf("entries", steady("entries", found(state)).rows, ENTRIES_ON_A_PAGE).shown;

// Until the server has looked at an entry's project, the row does not claim to know how it stands.
function standingOf(entry, { current, obstacle }) {
  const stands = current[entry.key];
  if (entry.gone) return { label: t(ui.revoked.has(entry.key) ? "entries.revoked" : "entries.ended") };
  if (!stands) return { label: t("entries.checking") };
  if (stands.releases && obstacle) return { label: t("entries.asks"), tone: "warn", why: t(`obstacle.${obstacle}`) };
  const label = lookUp(`standing.${stands.standing}`) ?? t("entries.asks");
  const ends = stands.releases && entry.ends_at ? t(`entry.ends.${stands.standing === "always-allow" ? "unused" : "day"}`, { day: day(entry.ends_at) }) : "";
  const why = stands.standing.startsWith("always-") ? "" : t("why", { why: plain(stands.words) });
  return { label, tone: stands.releases ? "good" : !stands.lacks && "warn", why: why + ends, standing: stands.standing };
}

function entryRow(entry, state) {
  const { label, tone, why, standing } = standingOf(entry, state);
  const id = entry.key.slice(0, 8);
  const control = (kind, name, isOff) =>
    button(kind, t(name), !entry.gone && !isOff && (() => actions.amend(name, entry)), `${entryName(entry)} #${id}`);
  return h(entry.gone ? "li.entry.gone" : "li.entry", { key: entry.key },
    h("div.row.wrap", h("span.name", worded(entry.title)), badge(label, tone)),
    entry.covers && h("p.covers", t("entry.covers"), worded(entry.covers)),
    h("p.quiet", why),
    h("p.quiet", h("bdi", entry.workspace ? visible(entry.workspace) : t("everywhere")), ` · ${day(entry.last_at)} · #${id}`,
      ui.search.keys.includes(entry.key) && h("strong", ` · ${t("entries.match")}`)),
    h("div.row.wrap.end",
      control("button", "always-allow", ["always-allow", "always-ask"].includes(standing)),
      control("button", "always-ask", standing === "always-ask"),
      control("button.danger", "revoke")));
}

function entriesList(state) {
  const { text, workspace, busy } = ui.search;
  const { rows, waiting } = steady("entries", found(state));
  if (!rows.length && !text && !workspace) return h("p.empty", t(state.settings.enabled ? "entries.none" : "entries.off"));
  const workspaces = [...new Set([...state.entries.map((entry) => entry.workspace), workspace])].filter(Boolean).sort();
  return [
    h("div.row.wrap", { id: "search", role: "search" },
      h("input.grow", {
        type: "search", value: text, placeholder: t("entries.search"), "aria-label": t("entries.search"),
        autocomplete: "off", spellcheck: false, oninput: ({ target }) => actions.search({ text: target.value }),
      }),
      h("select", { value: workspace, "aria-label": t("entries.filter"), onchange: ({ target }) => actions.search({ workspace: target.value }) },
        h("option", { value: "" }, t("entries.anywhere")),
        workspaces.map((value) => h("option", { key: value, value }, scopeName({ workspace: value }, workspaces))))),
    !rows.length && h("p.empty", t(busy ? "entries.searching" : "entries.unmatched")),
    paged("entries", rows, ENTRIES_ON_A_PAGE, (entry) => entryRow(entry, state)),
    waiting > 0 && h("div.row.note", { key: "waiting" }, h("p.grow", t("entries.waiting", { n: waiting })), button("button", t("entries.show"), actions.reorder)),
  ];
}

function learningCard(state) {
  const { enabled, threshold, locked } = { ...state.settings, ...ui.unsaved };
  const toggle = h("input.switch", {
    id: "enabled", type: "checkbox", role: "switch", checked: enabled, disabled: locked,
    onchange: ({ target }) => actions.configure({ enabled: target.checked }),
  });
  const count = h("select", {
    id: "threshold", value: threshold, disabled: locked,
    onchange: ({ target }) => actions.configure({ threshold: Number(target.value) }),
  }, [2, 3, 4, 5, 6, 7, 8, 9, 10].map((n) => h("option", String(n))));
  const lines = [1, 2, state.reviewed ? 3 : "3.unreviewed", 4, 5, `6.${state.session_cap}`, 7];
  return card("learning", null,
    locked && h("p.note", t("learning.locked")),
    setting(t("learning.enabled"), t(!enabled ? "learning.off" : state.obstacle ? "learning.counting" : "learning.on"), toggle),
    enabled && state.obstacle && h("p.note", { id: "obstacle" }, h("strong", t(`obstacle.${state.obstacle}`)), " ", t(`obstacle.${state.obstacle}.cure`)),
    enabled && state.places.some((place) => place.paused && isEverywhere(place)) && h("p.note", { id: "paused" }, t("learning.paused")),
    setting(t("learning.threshold"), t("learning.after", { n: threshold }), count),
    h("details", h("summary", t("learning.how")), h("ul.bullets.quiet", lines.map((line) => h("li", t(`learning.${line}`, { n: state.max_entries }))))),
    h("h3", t("entries.title")),
    entriesList(state));
}
