// State to elements. Strings only ever become text nodes, so no name can turn into markup.

const LOCALES = { en: "en", zh: "zh-CN" };
const FIRST_ROWS = { entries: 8, audit: 5 };
const ui = { language: "en", expanded: new Set() };

function lookUp(name) {
  return Object.hasOwn(TEXTS, name) ? TEXTS[name][ui.language === "zh" ? 1 : 0] : null;
}

function t(name, fields = {}) {
  return (lookUp(name) ?? name).replace(/\{(\w+)\}/g, (_, field) => fields[field]);
}

// Control and direction characters are spelled out: they could hide or reorder a name.
function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

// h("p.quiet", {id: "x"}, "text", child). A name with a dash is an attribute, any other a property.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  element.append(...children.flat(2).filter(Boolean));
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

const named = (text) => h("bdi", visible(text));
const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);
const day = (at) => new Date(at).toLocaleDateString(LOCALES[ui.language], { dateStyle: "medium" });
const moment = (at) => new Date(at).toLocaleString(LOCALES[ui.language], { dateStyle: "medium", timeStyle: "short" });
const keyName = (key) => lookUp(`key.${key}`) ?? key;
const scopeName = ({ workspace, preset }) => visible(preset === "primary" ? workspace : `${workspace} (${preset})`);

function valueName(key, value) {
  if (key !== "response.language") return (lookUp(`key.${key}`) && lookUp(`value.${value}`)) ?? value;
  const tag = { "zh-CN": "zh-Hans", "zh-TW": "zh-Hant" }[value] ?? value;
  return new Intl.DisplayNames(LOCALES[ui.language], { type: "language" }).of(tag);
}

// `subject` tells a screen reader which of many alike buttons this is.
function button(kind, id, text, onclick, subject) {
  const label = subject ? { "aria-label": `${text}: ${subject}` } : {};
  return h(kind, { type: "button", id, onclick, ...label }, text);
}

function card(name, aside, ...children) {
  const lead = lookUp(`${name}.lead`);
  const title = h("h2.grow", { id: `${name}-title`, tabIndex: -1 }, t(`${name}.title`));
  const header = h("header", h("div.row", title, aside), lead && h("p.quiet", lead));
  return h("section.card", { id: name, "aria-labelledby": title.id }, header, ...children);
}

function shortList(selector, name, items, row, actions) {
  const all = ui.expanded.has(name);
  const toggle = button("button.link", `${name}-more`, t(all ? "fewer" : "more", { n: items.length }), () =>
    actions.expand(name),
  );
  return [h(selector, items.slice(0, all ? undefined : FIRST_ROWS[name]).map(row)), items.length > FIRST_ROWS[name] && toggle];
}

function setting(label, hint, control) {
  control.setAttribute("aria-describedby", `${control.id}-hint`);
  const name = h("label.name", { htmlFor: control.id }, label);
  return h("div.row.ruled", h("div.grow", name, h("p.quiet", { id: `${control.id}-hint` }, hint)), control);
}

function learningCard({ settings, entries, reviewed }, actions) {
  const { enabled, threshold, locked } = settings;
  const toggle = h("input.switch", {
    id: "enabled", type: "checkbox", role: "switch", checked: enabled, disabled: locked,
    onchange: () => actions.configure({ enabled: toggle.checked }),
  });
  const count = h("select", {
    id: "threshold", value: threshold, disabled: locked,
    onchange: () => actions.configure({ threshold: Number(count.value) }),
  }, [2, 3, 4, 5, 6, 7, 8, 9, 10].map((n) => h("option", String(n))));
  const lines = [1, 2, reviewed ? 3 : "3.unreviewed", 4, 5, 6, 7].map((n) => h("li", t(`learning.${n}`)));
  const how = h("details", {
    open: ui.expanded.has("how"),
    ontoggle: () => ui.expanded[how.open ? "add" : "delete"]("how"),
  }, h("summary", { id: "how" }, t("learning.how")), h("ul.quiet", lines));

  const row = (entry) => {
    const learned = entry.count >= threshold;
    const progress = t(learned ? "entries.learned" : "entries.counting", { count: entry.count, n: threshold });
    const skeleton = visible(entry.skeleton);
    return h("li.row",
      h("div.grow",
        h("div.row.wrap", h("code", skeleton), badge(progress, learned && enabled && "good")),
        h("p.quiet", named(entry.workspace), ` · ${day(entry.lastAt)}`)),
      button("button.danger", `revoke-${entry.key}`, t("entries.revoke"), () => actions.revoke(entry), skeleton));
  };
  return card("learning", null,
    locked && h("p.note", t("learning.locked")),
    setting(t("learning.enabled"), t(enabled ? "learning.on" : "learning.off"), toggle),
    setting(t("learning.threshold"), t("learning.after", { n: threshold }), count),
    how,
    h("h3", t("entries.title")),
    entries.length
      ? shortList("ul.list.entries", "entries", entries, row, actions)
      : h("p.empty", t(enabled || locked ? "entries.none" : "entries.off")));
}

function auditCard({ audit }, actions) {
  const row = ({ at, kind, skeleton, workspace, reviewed }) => {
    const tone = kind === "learned-allow" ? "good" : kind.endsWith("-deny") ? "bad" : kind.startsWith("learning-") && "warn";
    return h("li",
      h("div.row.wrap", badge(lookUp(`audit.${kind}`) ?? kind, tone), skeleton && h("code", visible(skeleton))),
      h("p.quiet", moment(at), workspace && [" · ", named(workspace)], reviewed === false && ` · ${t("audit.unreviewed")}`));
  };
  return card("audit", null,
    audit.length ? shortList("ul.list.audit", "audit", audit, row, actions) : h("p.empty", t("audit.none")));
}

function hypothesis(p, status, actions) {
  const inUse = status.active[p.key] === p.value;
  const state = inUse ? "active" : p.state === "active" ? "held" : p.state === "rolled-back" || p.claim === "tentative" ? p.state : p.claim;
  const tone = inUse || state === "confirmed" ? "good" : ["held", "proposed"].includes(state) && "warn";
  const percent = Math.round(p.confidence_bps / 100);
  const value = valueName(p.key, p.value);
  const fill = h("div");
  fill.style.width = `${percent}%`;
  const bar = h(inUse ? "div.bar.good" : "div.bar", {
    role: "meter", "aria-label": `${t("confidence")}: ${value}`,
    "aria-valuemin": 0, "aria-valuemax": 100, "aria-valuenow": percent,
  }, fill);
  const why = p.why[ui.language].replace(/^./, (first) => first.toUpperCase());
  const live = ["tentative", "proposed"].includes(p.claim);
  return h("div.hypothesis",
    h("div.row.wrap", h("span", value), badge(t(`state.${state}`), tone),
      h("div.row.quiet.confidence", { title: t("confidence") }, bar, h("span", `${percent}%`))),
    h("div.row.wrap",
      h("p.quiet.grow", t("why", { why }), live && t("until", { day: day(p.expires_at) })),
      inUse && p.basis !== "explicit" &&
        button("button.link", `keep-${p.key}`, t("keep"), () => actions.choose(p.key, p.value), value),
      p.state === "active" &&
        button("button.link", `rollback-${p.key}`, t("rollback"), () => actions.rollback(p), keyName(p.key))));
}

// Choosing takes a second step, because arrow keys change a closed select and a choice is strong evidence.
function preference(key, { choices, preferences, status }, actions) {
  const found = preferences.filter((p) => p.key === key);
  found.sort((a, b) => (b.state === "active") - (a.state === "active") || b.confidence_bps - a.confidence_bps);
  const current = found.find((p) => p.state === "active" || p.claim === "confirmed")?.value ?? "";
  const select = h("select", {
    id: `choice-${key}`, value: current, disabled: status.mode !== "active" || !choices[key],
    onchange: () => { apply.hidden = select.value === current; },
  },
    !current && h("option", { value: "" }, t("unset")),
    (choices[key] ?? []).map((value) => h("option", { value }, valueName(key, value))));
  const apply = button("button.primary", `apply-${key}`, t("choose"), () => {
    select.focus();
    actions.choose(key, select.value);
  }, keyName(key));
  apply.hidden = true;
  return h("li",
    h("div.row.wrap.choice", h("label.name.grow", { htmlFor: select.id }, keyName(key)), select, apply),
    found.map((p) => hypothesis(p, status, actions)));
}

function preferencesCard(state, actions) {
  const { scope, status, preferences, choices, entries } = state;
  const bare = entries.filter((e) => !state.scopes.some((s) => s.workspace === e.workspace));
  const all = [...state.scopes, ...bare.map(({ workspace }) => ({ workspace, preset: "primary" })), scope];
  const identity = ({ workspace, preset }) => JSON.stringify([workspace, preset]);
  const scopes = new Map(all.map((s) => [identity(s), s]));
  const picker = h("select.grow", {
    id: "scope", value: identity(scope), onchange: () => actions.show(scopes.get(picker.value)),
  }, [...scopes].map(([value, s]) => h("option", { value }, scopeName(s))));

  // The page's own keys in its order, then the host's keys and any other that has evidence.
  const known = Object.keys(TEXTS).filter((name) => name.startsWith("key.")).map((name) => name.slice(4));
  const keys = new Set([...known.filter((key) => choices[key]), ...state.host_keys, ...preferences.map((p) => p.key)]);
  const flip = status.paused ? "resume" : "pause";
  return card("preferences", badge(t(`mode.${status.mode}`), status.mode === "active" ? "good" : "warn"),
    h("div.row", h("label.quiet", { htmlFor: "scope" }, t("preferences.workspace")), picker),
    status.mode !== "active" && h("p.note", t(`mode.${status.mode}.text`)),
    status.mode === "active" && !preferences.length && h("p.empty", t("preferences.none")),
    h("ul.list", [...keys].map((key) => preference(key, state, actions))),
    h("div.row.wrap.ruled",
      button("button", "pause", t(flip), () => actions.control(flip)),
      button("button", "export", t("export"), actions.download),
      h("div.row.end.grow", button("button.danger", "forget", t("forget"), actions.forget))));
}

function memoryCard({ memories }, actions) {
  const row = ({ proposal, state }) => {
    const text = lookUp(`memory.${proposal.key}.${proposal.value}`) ?? proposal.text;
    const answer = (kind, name) =>
      button(kind, `${name}-${proposal.id}`, t(`memory.${name}`), () => actions.answer(proposal, name === "approve"), text);
    const pending = state === "pending";
    return h("li.row.wrap",
      h("div.grow", h("p", text),
        h("p.quiet", h("bdi", scopeName(proposal)), pending && ` · ${t("memory.until", { day: moment(proposal.deadline_at) })}`)),
      pending ? h("div.row", answer("button", "reject"), answer("button.primary", "approve")) : badge(t("state.confirmed"), "good"));
  };
  return memories.length > 0 && card("memory", null, h("ul.list", memories.map(row)));
}

function settingsView(state, actions) {
  return [
    h("div.column", memoryCard(state, actions), preferencesCard(state, actions)),
    h("div.column", learningCard(state, actions), auditCard(state, actions)),
  ];
}

function lockedView(actions) {
  const input = h("input.grow", { id: "token", type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    actions.unlock(input.value.trim());
  };
  return h("form.card.alone", { onsubmit },
    h("h2", t("locked.title")), h("p.quiet", t("locked.text")),
    h("div.row", h("label", { htmlFor: "token" }, t("locked.token")), input, h("button.primary", t("locked.open"))));
}

function unavailableView(actions) {
  return h("section.card.alone", h("h2", t("unavailable")), button("button.primary", "retry", t("retry"), actions.reload));
}
