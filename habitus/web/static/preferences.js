// The card of one scope's preferences, and its dialogs. A row is one key, and a line is one value of it.

const TONES = { active: "good", confirmed: "good", held: "warn", proposed: "warn", gathering: "warn" };

// Returns a string that stands for a scope, as a menu's value or a map's key.
const scopeId = ({ workspace, preset }) => JSON.stringify([workspace, preset]);
// Returns a string that stands for one preference key of one scope.
const rowId = (scope, key) => scopeId(scope) + key;
const isEverywhere = ({ workspace }) => workspace === EVERYWHERE;

// Returns a sentence that names the workspaces whose own choice for `key` is not `value`, or "" if there
// are none. A choice for all workspaces does not apply in those.
function exceptions(key, value) {
  const others = loaded.places.filter(
    (place) => !isEverywhere(place) && (place.chosen?.[key] ?? value) !== value,
  );
  const named = others.map((place) =>
    t("exception", { scope: scopeName(place), value: valueName(key, place.chosen[key]) }),
  );
  return named.length ? t("exceptions", { scopes: listed(named) }) : "";
}

// Returns the sentences that say why a value stands as it does, what it still needs, and when it ends.
function explanation(key, line, { scope }) {
  const needs = Object.entries(line.needs ?? {}).map(([channel, n]) => t(`needs.${channel}`, { n }));
  const isForAllWorkspaces = line.inherited || (isEverywhere(scope) && line.can_roll_back);
  return [
    line.why && t("why", { why: wordsAsText(line.why) }),
    (line.notes ?? []).map((note) => t(note)),
    needs.length > 0 && t("proposal.needs", { needs: needs.join(t("needs.and")) }),
    line.until && t(line.again === "keep" ? "until.inferred" : "until", { day: day(line.until) }),
    isForAllWorkspaces && line.standing === "active" && exceptions(key, line.value),
  ];
}

// Returns a line's buttons: choose the value again, roll it back, or go to where it is inherited from.
function lineButtons({ key, values }, line, { status }) {
  const name = choiceName(key, line.value);
  const canChoose = status.mode === "active" && line.value in values;
  const choose = canChoose && (() => actions.choose(key, line.value));
  const showEverywhere = () => actions.showScope({ workspace: EVERYWHERE, preset: EVERYWHERE });
  return h(
    "div.row",
    line.again && { ...button("button.link", t(line.again), choose, name), key: "again" },
    line.can_roll_back && button("button.link", t("rollback"), () => actions.rollBack(key, line), name),
    line.inherited && button("button.link", t("inherited.show"), showEverywhere, keyName(key)),
  );
}

// Returns the view of one value: its name, its badge, any confidence, its explanation and its buttons.
function valueLine(row, line, state) {
  const { value, standing, confidence } = line;
  const meter =
    confidence !== undefined &&
    h(
      "label.row.quiet.confidence",
      t("confidence", { percent: confidence }),
      h("meter", { max: 100, value: confidence }),
    );
  return h(
    "div.hypothesis",
    { key: line.inherited ? EVERYWHERE : value },
    h(
      "div.row.wrap",
      h("span", valueName(row.key, value)),
      badge(t(`state.${standing}`), TONES[standing]),
      meter,
    ),
    h("div.row.wrap", h("p.quiet.grow", explanation(row.key, line, state)), lineButtons(row, line, state)),
  );
}

// Returns the view of one key: the menu of its values, and a line for each value that has evidence.
// A pick is applied with a button, because arrow keys change a closed menu and a choice is strong evidence.
function preferenceRow(row, state) {
  const { key, values, current, lines } = row;
  const picked = ui.picks.get(rowId(state.scope, key)) ?? current;
  const offered = Object.keys(values);
  const canChoose = state.status.mode === "active" && offered.length > 0;
  const hint = lookUp(`hint.${key}`);
  const onchange = ({ target }) => actions.pick(key, target.value, current);
  const menu = h(
    "select",
    { id: `choice-${key}`, value: picked, disabled: !canChoose, onchange },
    !current && h("option", { key: "", value: "" }, t("unset")),
    offered.map((value) => h("option", { key: value, value }, valueName(key, value))),
  );
  const apply = () => {
    byId(menu.key).focus(); // The button is about to go.
    actions.choose(key, picked);
  };
  const applyButton =
    canChoose && picked !== current && button("button.primary", t("choose"), apply, keyName(key));
  return h(
    "li",
    { key },
    h(
      "div.row.wrap.choice",
      h("label.name.grow", { htmlFor: menu.key }, keyName(key)),
      h("div.row", offered.length > 0 && menu, applyButton),
    ),
    hint && h("p.quiet", hint),
    lines.map((line) => valueLine(row, line, state)),
  );
}

// Returns the rows that are in use, and then the other keys behind the button "Add a preference".
// A row that was in use stays listed while this scope is shown, so that it does not vanish after a rollback.
function preferenceRows(state) {
  const id = (row) => rowId(state.scope, row.key);
  for (const row of state.rows.filter((row) => row.in_use)) ui.listedRows.add(id(row));
  const inUse = state.rows.filter((row) => ui.listedRows.has(id(row)));
  const rest = state.rows.filter((row) => !inUse.includes(row));
  const toggle = button("button", t("add"), actions.toggleAdding);
  toggle.props["aria-expanded"] = ui.adding;
  const group = (name) => {
    const rows = rest.filter((row) => row.group === name).map((row) => preferenceRow(row, state));
    return rows.length > 0 && [h("li.heading", { key: name }, h("h3", t(`add.${name}`))), rows];
  };
  return [
    !inUse.length && h("li", { key: "none" }, h("p.empty", t("preferences.none"))),
    inUse.map((row) => preferenceRow(row, state)),
    rest.length > 0 && h("li", { key: "add" }, toggle),
    ui.adding && ["style", "habit", "other"].map(group),
  ];
}

// Returns the menu of scopes, and the button that opens one that is not in it.
function scopePicker({ scope, places, workspaces }) {
  const option = (place) =>
    h(
      "option",
      { key: scopeId(place), value: scopeId(place) },
      scopeName(place, workspaces) + (place.paused ? ` · ${t("mode.paused")}` : ""),
    );
  const onchange = ({ target }) => actions.showScope(places.find((place) => scopeId(place) === target.value));
  return h(
    "div.row.wrap.picker",
    h("label.quiet", { htmlFor: "scope" }, t("workspace")),
    h("select.grow", { id: "scope", value: scopeId(ui.wantedScope ?? scope), onchange }, places.map(option)),
    button("button.link", t("elsewhere"), actions.showOtherScope, t("elsewhere.title")),
  );
}

// Returns the notes under the menu: the scope's full name if the menu cut it short, and any pause.
function scopeNotes({ scope, status, places, workspaces }) {
  const aboutEverywhere = places.length > 1 ? "everywhere.text" : "everywhere.first";
  const about = isEverywhere(scope) ? t(aboutEverywhere) : scopeName(scope);
  const mode = isEverywhere(scope) && status.mode === "paused" ? "paused.everywhere" : status.mode;
  return [
    about !== scopeName(scope, workspaces) && h("p.quiet", { id: "about" }, h("bdi", about)),
    status.mode !== "active" && h("p.note", t(`mode.${mode}.text`)),
    status.everywhere_paused && h("p.note", { key: "everywhere" }, t("everywhere.paused")),
  ];
}

// Returns the whole card, which ends with the buttons that pause, export and forget the scope.
function preferencesCard(state) {
  const { scope, status } = state;
  // While the next scope loads, the menu already names it, so the old one's controls must not work.
  const inert = Boolean(ui.wantedScope);
  const pauseOrResume = status.paused ? "resume" : "pause";
  return card(
    "preferences",
    badge(t(`mode.${status.mode}`), status.mode === "active" ? "good" : "warn"),
    scopePicker(state),
    scopeNotes(state),
    h("ul.list", { key: scopeId(scope), inert }, preferenceRows(state)),
    h(
      "div.row.wrap.ruled",
      { key: "controls", inert },
      button("button", t(pauseOrResume), () => actions.pauseOrResume(pauseOrResume)),
      button("button", t("export"), actions.export),
      h("div.row.end.grow", button("button.danger", t("forget"), actions.forget)),
    ),
  );
}

// Returns the content of the dialog that says what a forget takes and what it leaves.
// The workspace's other presets are forgotten too only if the owner ticks them.
function forgetDialog({ scope, places, status, rows }) {
  const otherPresets = places.filter(
    ({ workspace, preset }) => workspace === scope.workspace && preset !== scope.preset,
  );
  const name = otherPresets.length
    ? t("forget.preset", { workspace: visible(scope.workspace), preset: visible(scope.preset) })
    : scopeName(scope);
  const goes = rows.flatMap(({ key, lines }) =>
    lines.filter((line) => line.can_roll_back || line.again).map((line) => choiceName(key, line.value)),
  );
  const stays = ["always"];
  if (isEverywhere(scope)) stays.push("workspaces");
  else if (Object.keys(status.everywhere).length > 0) stays.push("everywhere");
  if (status.paused) stays.push("pause");
  const tickBox = ({ preset }) =>
    h(
      "label.row",
      h("input", { type: "checkbox", name: "preset", value: preset }),
      h("bdi", t("forget.also", { preset: visible(preset) })),
    );
  return [
    h("p.name", h("bdi", name)),
    h("p", t("forget.goes")),
    h(
      "ul.bullets",
      [...goes, t("forget.evidence")].map((text) => h("li", text)),
    ),
    otherPresets.length > 0 && h("fieldset", h("legend", t("forget.others")), otherPresets.map(tickBox)),
    h(
      "p.quiet",
      stays.map((what) => t(`forget.stays.${what}`)),
    ),
  ];
}

// Returns the content of the dialog that says what applies after a rollback: nothing, or the choice for all
// workspaces.
function rollbackDialog(key, { value, instead }, { scope }) {
  const fallback = instead === value ? "rollback.stays" : "rollback.instead";
  const after = instead ? t(fallback, { value: valueName(key, instead) }) : t("rollback.text");
  return [
    h("p.name", choiceName(key, value)),
    h("p.quiet", after, isEverywhere(scope) && exceptions(key, null)),
  ];
}

// Returns the content of the dialog in which the owner types a workspace and a preset.
function otherScopeDialog() {
  const field = (name, props) =>
    h("label.field", t(`elsewhere.${name}`), h("input", { name, type: "text", required: true, ...props }));
  return [
    h("p.quiet", t("elsewhere.text")),
    field("workspace", { pattern: "\\s*/.*", placeholder: "/home/me/project" }),
    field("preset", { value: "primary" }),
  ];
}
