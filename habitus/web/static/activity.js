// The card of what has happened.

const ACTIVITY_GROUPS = ["unasked", "allowed", "denied", "controls", "preferences"];
const ACTIVITY_HOURS = [1, 24, 168];
const EVENTS_ON_A_PAGE = 8;

// Returns the row of one event, or of several like events of one day.
function eventRow(event) {
  const { what, group, at, count = 1, first_at: firstAt, subject, choice, workspace } = event;
  const tone = { unasked: "good", denied: "bad", controls: "warn" }[group];
  const when = firstAt ? t("activity.between", { from: moment(firstAt), to: time(at) }) : moment(at);
  return h(
    "li",
    h(
      "div.row.wrap",
      badge(t(what, event), tone),
      subject && h("span", wordsAsViews(subject)),
      choice && h("span", choiceName(...choice)),
      count > 1 && h("strong", t("activity.times", { n: count })),
    ),
    h(
      "p.quiet",
      when,
      workspace && [" · ", h("bdi", scopeName(event))],
      event.unreviewed && ` · ${t("audit.unreviewed")}`,
    ),
  );
}

// Returns the menu for one field of the activity filter. Its first option sets the field to null, for "all".
function filterMenu(field, options) {
  const onchange = ({ target }) =>
    actions.filterActivity({ [field]: options.find((option) => String(option) === target.value) ?? null });
  const optionView = (option) =>
    h("option", { value: String(option) }, t(`activity.${field}.${option || "all"}`));
  const props = { value: String(ui.filter[field] ?? ""), "aria-label": t(`activity.${field}`), onchange };
  return h("select.grow", props, ["", ...options].map(optionView));
}

// Returns the card with its two filters, and a page of the events that pass them.
function activityCard({ events }) {
  const isFiltered = ui.filter.group || ui.filter.hours;
  const empty = h("p.empty", t(isFiltered ? "activity.unmatched" : "activity.none"));
  return card(
    "activity",
    null,
    h("div.row.wrap", filterMenu("group", ACTIVITY_GROUPS), filterMenu("hours", ACTIVITY_HOURS)),
    events.length ? pagedList("activity", events, EVENTS_ON_A_PAGE, eventRow) : empty,
    h("p.quiet", { key: "kept" }, t("activity.kept")),
  );
}
