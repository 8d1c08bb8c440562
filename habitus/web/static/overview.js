// The cards that span all workspaces: the summary, what waits for an answer, memories, and the full export.

// Returns the bar chart of the prompts that were asked and saved on each day.
function chart(days) {
  const top = Math.max(1, ...days.map(({ saved, asked }) => saved + asked));
  const bar = (kind, n) => n > 0 && h(`div.${kind}`, { key: kind, style: `height: ${(100 * n) / top}%` });
  const caption = (counts) => t("summary.day", { ...counts, day: shortDay(counts.day) });
  const column = (counts) =>
    h("div", { title: caption(counts) }, bar("asked", counts.asked), bar("saved", counts.saved));
  const busyDays = days.filter(({ saved, asked }) => saved + asked > 0);
  const label = [t("summary.chart"), ...busyDays.map(caption)].join(" ");
  return h(
    "div.grow.plot",
    h("div.chart", { role: "img", "aria-label": label }, days.map(column)),
    h("div.row.quiet.axis", h("span", shortDay(days[0].day)), h("span", shortDay(days.at(-1).day))),
  );
}

// Returns the entries that need the fewest approvals to be learned. There are a few more than the summary
// shows, since a look at their projects may rule some out.
function nearlyLearned({ entries }) {
  const counting = entries.filter(({ status }) => status.lacks);
  return counting.sort((a, b) => a.status.lacks - b.status.lacks).slice(0, 8);
}

// Returns the list of the three entries that are closest to being learned, or says why there are none.
function closestEntries(state) {
  const { current, settings, obstacle, workspaces } = state;
  const closest = obstacle ? [] : nearlyLearned(state).filter(({ key }) => current[key]?.lacks);
  const row = (entry) =>
    h(
      "li.row",
      { key: entry.key },
      h("div.grow", h("span", wordsAsViews(entry.title)), " ", h("bdi.quiet", scopeName(entry, workspaces))),
      badge(t("summary.left", { n: current[entry.key].lacks })),
    );
  if (closest.length) return h("ul.closest", closest.slice(0, 3).map(row));
  if (!settings.enabled) return h("p.quiet", t("learning.off"));
  return h("p.quiet", obstacle ? t(`obstacle.${obstacle}`) : t("summary.none"));
}

// Returns the top card: the totals and the chart of prompts, and what is closest to being learned.
function summaryCard(state) {
  const total = (kind) => {
    const n = state.days.reduce((sum, counts) => sum + counts[kind], 0);
    return h(
      `p.total.${kind}`,
      h("strong", n.toLocaleString(LOCALES[language])),
      " ",
      h("span.quiet", t(`summary.${kind}`, { n })),
    );
  };
  return h(
    "section.card",
    { id: "summary", "aria-labelledby": "summary-title" },
    h(
      "div",
      h("h2", { id: "summary-title", tabIndex: -1 }, t("summary.title")),
      h("div.row.wrap.figures", h("div.totals", total("saved"), total("asked")), chart(state.days)),
    ),
    h("div", h("h2", t("summary.closest")), closestEntries(state)),
  );
}

// Returns the row of a scope's open offer, with its buttons.
function offerRow(place) {
  const { choices, question } = place.offer;
  const subject = `${wordsAsText(question)} ${scopeName(place)}`;
  const answer = (selector, name, reply) =>
    button(selector, t(`offer.${name}`), () => actions.answerOffer(place, reply), subject);
  const choosesSomething = Object.values(choices).some(Boolean); // A mere rollback cannot hold everywhere.
  return h(
    "li.row.wrap",
    { key: JSON.stringify([place.workspace, place.preset, question.en]) },
    h(
      "div.grow",
      h("p.name", wordsAsViews(question)),
      h("p.quiet", t("offer.from"), h("bdi", scopeName(place))),
    ),
    h(
      "div.row.wrap",
      answer("button", "no", { accept: false }),
      choosesSomething && answer("button", "everywhere", { accept: true, everywhere: true }),
      answer("button.primary", "yes", { accept: true }),
    ),
  );
}

// Returns what a memory says, in the page's language if the page has a text for it.
const memoryText = ({ key, value, text }) => lookUp(`remember.${key}=${value}`) ?? text;

// Returns the row of a proposal to the memory that waits for the owner's answer.
function proposalRow({ proposal }) {
  const subject = `${memoryText(proposal)} ${scopeName(proposal)}`;
  const answer = (selector, name) =>
    button(
      selector,
      t(`memory.${name}`),
      () => actions.answerProposal(proposal, name === "approve"),
      subject,
    );
  return h(
    "li.row.wrap",
    { key: proposal.id },
    h(
      "div.grow",
      h("p.name", t("memory.ask", { text: memoryText(proposal) })),
      h(
        "p.quiet",
        h("bdi", scopeName(proposal)),
        ` · ${t("memory.until", { day: moment(proposal.deadline_at) })}`,
      ),
    ),
    h("div.row", answer("button", "reject"), answer("button.primary", "approve")),
  );
}

// Returns the row of a memory that the owner has approved.
function memoryRow({ proposal }) {
  const subject = `${memoryText(proposal)} ${scopeName(proposal)}`;
  return h(
    "li.row.wrap",
    { key: proposal.id },
    h("div.grow", h("p", memoryText(proposal)), h("p.quiet", h("bdi", scopeName(proposal)))),
    button("button.danger", t("delete"), () => actions.deleteMemory(proposal), subject),
  );
}

// Returns the card of the offers and proposals that wait for an answer, or false if none does.
function questionsCard({ places, memories }) {
  const offers = places.filter((place) => place.offer).map(offerRow);
  const proposals = memories.filter(({ state }) => state === "pending").map(proposalRow);
  return offers.length + proposals.length > 0 && card("questions", null, h("ul.list", offers, proposals));
}

// Returns the card of the approved memories, or false if there are none.
function memoryCard({ memories }) {
  const rows = memories.filter(({ state }) => state === "confirmed").map(memoryRow);
  return rows.length > 0 && card("memory", null, h("ul.list", rows));
}

// Returns the card whose button exports all of the user's data.
function exportCard() {
  return card("data", button("button", t("data.export"), actions.exportAll));
}
