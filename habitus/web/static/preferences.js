// The card of one workspace's preferences, and its dialogs.

const scopeId = ({ workspace, preset }) => JSON.stringify([workspace, preset]);
const isEverywhere = ({ workspace }) => workspace === EVERYWHERE;
const TONES = { active: "good", confirmed: "good", held: "warn", proposed: "warn", gathering: "warn" };

// Names the workspaces in which a choice for all workspaces does not apply.
function exceptions(key, value) {
  const others = data.places.filter((place) => !isEverywhere(place) && (place.chosen?.[key] ?? value) !== value);
  const named = others.map((place) => t("exception", { scope: scopeName(place), value: valueName(key, place.chosen[key]) }));
  return named.length ? t("exceptions", { scopes: listed(named) }) : "";
}

function explanation(key, line, { scope }) {
  const needs = Object.entries(line.needs ?? {}).map(([channel, n]) => t(`needs.${channel}`, { n }));
  const isShared = line.inherited || (isEverywhere(scope) && line.can_roll_back);
  return [
    line.why && t("why", { why: plain(line.why) }),
    (line.notes ?? []).map((note) => t(note)),
    needs.length > 0 && t("proposal.needs", { needs: needs.join(t("needs.and")) }),
    line.until && t(line.again === "keep" ? "until.inferred" : "until", { day: day(line.until) }),
    isShared && line.standing === "active" && exceptions(key, line.value),
  ];
}

function valueLine({ key, values }, line, state) {
  const { value, standing, confidence, again } = line;
  const name = choiceName(key, value);
  const canChoose = state.status.mode === "active" && value in values;
  return h("div.hypothesis", { key: line.inherited ? EVERYWHERE : value },
    h("div.row.wrap", h("span", valueName(key, value)), badge(t(`state.${standing}`), TONES[standing]),
      confidence !== undefined && h("label.row.quiet.confidence", t("confidence", { percent: confidence }), h("meter", { max: 100, value: confidence }))),
    h("div.row.wrap",
      h("p.quiet.grow", explanation(key, line, state)),
      h("div.row",
        again && { ...button("button.link", t(again), canChoose && (() => actions.choose(key, value)), name), key: "again" },
        line.can_roll_back && button("button.link", t("rollback"), () => actions.rollback(key, line), name),
        line.inherited && button("button.link", t("inherited.show"), () => actions.show({ workspace: EVERYWHERE, preset: EVERYWHERE }), keyName(key)))));
}

// Choosing takes a second step, because arrow keys change a closed select and a choice is strong evidence.
function preference(row, state) {
  const { key, values, current, lines } = row;
  const picked = ui.picks.get(scopeId(state.scope) + key) ?? current;
  const offered = Object.keys(values);
  const open = state.status.mode === "active" && offered.length > 0;
  const hint = lookUp(`hint.${key}`);
  const select = h("select", {
    id: `choice-${key}`, value: picked, disabled: !open, onchange: ({ target }) => actions.pick(key, target.value, current),
  },
    !current && h("option", { key: "", value: "" }, t("unset")),
    offered.map((value) => h("option", { key: value, value }, valueName(key, value))));
  const apply = () => {
    $(select.key).focus();
    actions.choose(key, picked);
  };
  return h("li", { key },
    h("div.row.wrap.choice", h("label.name.grow", { htmlFor: select.key }, keyName(key)),
      h("div.row", offered.length > 0 && select, open && picked !== current && button("button.primary", t("choose"), apply, keyName(key)))),
    hint && h("p.quiet", hint),
    lines.map((line) => valueLine(row, line, state)));
}

// What is in use, and then the other keys behind a button. A row that was in use stays while this scope is shown.
function preferenceRows(state) {
  const id = (row) => scopeId(state.scope) + row.key;
  for (const row of state.rows.filter((row) => row.in_use)) ui.leading.add(id(row));
  const leading = state.rows.filter((row) => ui.leading.has(id(row)));
  const rest = state.rows.filter((row) => !leading.includes(row));
  const toggle = button("button", t("add"), actions.toggleAdding);
  toggle.props["aria-expanded"] = ui.adding;
  const group = (name) => {
    const rows = rest.filter((row) => row.group === name);
    return rows.length > 0 && [h("li.heading", { key: name }, h("h3", t(`add.${name}`))), rows.map((row) => preference(row, state))];
  };
  return [
    !leading.length && h("li", { key: "none" }, h("p.empty", t("preferences.none"))),
    leading.map((row) => preference(row, state)),
    rest.length > 0 && h("li", { key: "add" }, toggle),
    ui.adding && ["style", "habit", "other"].map(group),
  ];
}

function preferencesCard(state) {
  const { scope, status, places } = state;
  const everywhere = isEverywhere(scope);
  const option = (place) => h("option", { key: scopeId(place), value: scopeId(place) },
    scopeName(place, state.workspaces) + (place.paused ? ` · ${t("mode.paused")}` : ""));
  const picker = h("select.grow", {
    id: "scope", value: scopeId(ui.wanted ?? scope),
    onchange: ({ target }) => actions.show(places.find((place) => scopeId(place) === target.value)),
  }, places.map(option));

  const mode = everywhere && status.mode === "paused" ? "paused.everywhere" : status.mode;
  const inert = Boolean(ui.wanted); // the menu already names the next workspace
  const flip = status.paused ? "resume" : "pause";
  const about = everywhere ? t(places.length > 1 ? "everywhere.text" : "everywhere.first") : scopeName(scope);
  return card("preferences", badge(t(`mode.${status.mode}`), status.mode === "active" ? "good" : "warn"),
    h("div.row.wrap.picker", h("label.quiet", { htmlFor: "scope" }, t("workspace")), picker,
      button("button.link", t("elsewhere"), actions.elsewhere, t("elsewhere.title"))),
    about !== scopeName(scope, state.workspaces) && h("p.quiet", { id: "about" }, h("bdi", about)),
    status.mode !== "active" && h("p.note", t(`mode.${mode}.text`)),
    status.everywhere_paused && h("p.note", { key: "everywhere" }, t("everywhere.paused")),
    h("ul.list", { key: scopeId(scope), inert }, preferenceRows(state)),
    h("div.row.wrap.ruled", { key: "controls", inert },
      button("button", t(flip), () => actions.control(flip)),
      button("button", t("export"), actions.export),
      h("div.row.end.grow", button("button.danger", t("forget"), actions.forget))));
}

// What a forget takes and what it leaves. The workspace's other presets go only if they are ticked.
function forgetting({ scope, places, status, rows }) {
  const others = places.filter((s) => s.workspace === scope.workspace && s.preset !== scope.preset);
  const goes = rows.flatMap(({ key, lines }) => lines.filter((line) => line.can_roll_back || line.again).map((line) => choiceName(key, line.value)));
  const stays = [!isEverywhere(scope) && Object.keys(status.everywhere).length > 0 && "everywhere", isEverywhere(scope) && "workspaces", status.paused && "pause"];
  return [
    h("p.name", h("bdi", others.length ? t("forget.preset", { workspace: visible(scope.workspace), preset: visible(scope.preset) }) : scopeName(scope))),
    h("p", t("forget.goes")),
    h("ul.bullets", [...goes, t("forget.evidence")].map((text) => h("li", text))),
    others.length > 0 && h("fieldset", h("legend", t("forget.others")), others.map(({ preset }) =>
      h("label.row", h("input", { type: "checkbox", name: "preset", value: preset }), h("bdi", t("forget.also", { preset: visible(preset) }))))),
    h("p.quiet", ["always", ...stays].filter(Boolean).map((name) => t(`forget.stays.${name}`))),
  ];
}

// What applies after a rollback: nothing, or the choice for all workspaces.
function rollingBack(key, { value, instead }, { scope }) {
  const after = !instead ? t("rollback.text") : t(instead === value ? "rollback.stays" : "rollback.instead", { value: valueName(key, instead) });
  return [h("p.name", choiceName(key, value)), h("p.quiet", after, isEverywhere(scope) && exceptions(key, null))];
}

function naming() {
  const field = (name, props) => h("label.field", t(`elsewhere.${name}`), h("input", { name, type: "text", required: true, ...props }));
  return [h("p.quiet", t("elsewhere.text")), field("workspace", { pattern: "\\s*/.*", placeholder: "/home/me/project" }), field("preset", { value: "primary" })];
}
