// The cards that span all workspaces: the summary, what waits for an answer, and memories.

function chart(days) {
  const top = Math.max(1, ...days.map(({ saved, asked }) => saved + asked));
  const bar = (kind, n) => n > 0 && h(`div.${kind}`, { key: kind, style: `height: ${(100 * n) / top}%` });
  const told = (d) => t("summary.day", { ...d, day: shortDay(d.day) });
  const busy = days.filter(({ saved, asked }) => saved + asked > 0);
  return h("div.grow.plot",
    h("div.chart", { role: "img", "aria-label": [t("summary.chart"), ...busy.map(told)].join(" ") },
      days.map((d) => h("div", { title: told(d) }, bar("asked", d.asked), bar("saved", d.saved)))),
    h("div.row.quiet.axis", h("span", shortDay(days[0].day)), h("span", shortDay(days.at(-1).day))));
}

// The entries that are nearest to being learned. A few more than are shown, since a look at their projects may rule some out.
const nearest = ({ entries }) => entries.filter(({ stands }) => stands.lacks).sort((a, b) => a.stands.lacks - b.stands.lacks).slice(0, 8);

function summaryCard(state) {
  const { days, current, settings, obstacle } = state;
  const total = (kind) => {
    const n = days.reduce((sum, d) => sum + d[kind], 0);
    return h(`p.total.${kind}`, h("strong", n.toLocaleString(LOCALES[language])), " ", h("span.quiet", t(`summary.${kind}`, { n })));
  };
  const closest = obstacle ? [] : nearest(state).filter(({ key }) => current[key]?.lacks);
  const row = (entry) => h("li.row", { key: entry.key },
    h("div.grow", h("span", worded(entry.title)), " ", h("bdi.quiet", scopeName(entry, data.workspaces))),
    badge(t("summary.left", { n: current[entry.key].lacks })));
  const none = !settings.enabled ? t("learning.off") : obstacle ? t(`obstacle.${obstacle}`) : t("summary.none");
  return h("section.card", { id: "summary", "aria-labelledby": "summary-title" },
    h("div", h("h2", { id: "summary-title", tabIndex: -1 }, t("summary.title")),
      h("div.row.wrap.figures", h("div.totals", total("saved"), total("asked")), chart(days))),
    h("div", h("h2", t("summary.closest")),
      closest.length ? h("ul.closest", closest.slice(0, 3).map(row)) : h("p.quiet", none)));
}

function offerRow(place) {
  const { choices, question } = place.offer;
  const answer = (kind, name, reply) =>
    button(kind, t(`offer.${name}`), () => actions.answer(place, reply), `${plain(question)} ${scopeName(place)}`);
  return h("li.row.wrap", { key: JSON.stringify([place.workspace, place.preset, question.en]) },
    h("div.grow", h("p.name", worded(question)), h("p.quiet", t("offer.from"), h("bdi", scopeName(place)))),
    h("div.row.wrap",
      answer("button", "no", { accept: false }),
      Object.values(choices).some(Boolean) && answer("button", "everywhere", { accept: true, everywhere: true }),
      answer("button.primary", "yes", { accept: true })));
}

const memoryText = ({ key, value, text }) => lookUp(`remember.${key}=${value}`) ?? text;

function memoryRow({ proposal, state }) {
  const subject = `${memoryText(proposal)} ${scopeName(proposal)}`;
  const answer = (kind, name) => button(kind, t(`memory.${name}`), () => actions.approve(proposal, name === "approve"), subject);
  const pending = state === "pending";
  return h("li.row.wrap", { key: proposal.id },
    h("div.grow",
      h(pending ? "p.name" : "p", pending ? t("memory.ask", { text: memoryText(proposal) }) : memoryText(proposal)),
      h("p.quiet", h("bdi", scopeName(proposal)), pending && ` · ${t("memory.until", { day: moment(proposal.deadline_at) })}`)),
    pending
      ? h("div.row", answer("button", "reject"), answer("button.primary", "approve"))
      : button("button.danger", t("delete"), () => actions.deleteMemory(proposal), subject));
}

function questionsCard({ places, memories }) {
  const rows = [...places.filter((place) => place.offer).map(offerRow), ...memories.filter((m) => m.state === "pending").map(memoryRow)];
  return rows.length > 0 && card("questions", null, h("ul.list", rows));
}

function memoryCard({ memories }) {
  const rows = memories.filter((m) => m.state === "confirmed").map(memoryRow);
  return rows.length > 0 && card("memory", null, h("ul.list", rows));
}

function dataCard() {
  return card("data", button("button", t("data.export"), actions.exportAll));
}
