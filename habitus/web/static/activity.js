// The card of what has happened.

const GROUPS = ["unasked", "allowed", "denied", "controls", "preferences"];
const PERIODS = [1, 24, 168]; // in hours

function eventRow(event) {
  const { what, group, at, count = 1, first_at: firstAt, subject, choice, workspace } = event;
  const tone = { unasked: "good", denied: "bad", controls: "warn" }[group];
  const when = firstAt ? t("activity.between", { from: moment(firstAt), to: time(at) }) : moment(at);
  return h("li",
    h("div.row.wrap", badge(t(what, event), tone),
      subject && h("span", worded(subject)), choice && h("span", choiceName(...choice)),
      count > 1 && h("strong", t("activity.times", { n: count }))),
    h("p.quiet", when, workspace && [" · ", h("bdi", scopeName(event))], event.unreviewed && ` · ${t("audit.unreviewed")}`));
}

function activityCard({ events }) {
  const { group, hours } = ui.filter;
  const menu = (name, value, options, change) => h("select.grow", {
    value: String(value ?? ""), "aria-label": t(`activity.${name}`), onchange: ({ target }) => actions.filter(change(target.value)),
  }, ["", ...options].map((option) => h("option", { value: String(option) }, t(`activity.${name}.${option || "all"}`))));
  return card("activity", null,
    h("div.row.wrap",
      menu("group", group, GROUPS, (value) => ({ group: value || null })),
      menu("hours", hours, PERIODS, (value) => ({ hours: Number(value) || null }))),
    events.length ? paged("activity", events, 8, eventRow) : h("p.empty", t(group || hours ? "activity.unmatched" : "activity.none")),
    h("p.quiet", { key: "kept" }, t("activity.kept")));
}
