// Views describe elements, and `patch` changes only what differs. So a refresh leaves focus, typed text and
// an open menu alone. Strings only ever become text nodes, so no name can turn into markup.

const $ = (id) => document.getElementById(id);
const drawn = new WeakMap(); // element -> its latest description

// h("p.quiet", {id: "x"}, "text", child). A name with a dash is an attribute, any other a property.
// `key` or `id` says which element this is among its siblings.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isProps = children[0]?.constructor === Object && !children[0].tag;
  const { key, ...props } = isProps ? children.shift() : {};
  return { tag, key: key ?? props.id, props: { className: classes.join(" "), ...props }, children };
}

function patch(parent, children) {
  const identity = (view) => `${view?.tag} ${view?.key}`;
  const spare = Map.groupBy(parent.childNodes, (node) => identity(drawn.get(node)));
  const nodes = children.flat(Infinity).filter(Boolean).map((view) => update(spare.get(identity(view))?.shift(), view));
  for (const node of [...spare.values()].flat()) node.remove();
  // Moving an element takes the focus from it, so its siblings move around it.
  const held = nodes.find((node) => node.contains(document.activeElement));
  nodes.forEach((node, at) => {
    while (node === held && parent.childNodes[at] !== held) parent.childNodes[at].remove();
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

function update(node, view) {
  if (typeof view === "string") {
    node ??= document.createTextNode(view);
    if (node.data !== view) node.data = view;
    return node;
  }
  node ??= document.createElement(view.tag);
  const before = drawn.get(node)?.props ?? {};
  drawn.set(node, view);
  patch(node, view.children); // first, since a select's value needs its options
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name];
    // A select's own value also moves when its options change.
    if (name === "value" ? `${node.value}` === `${value}` && name in before : value === before[name]) continue;
    if (!name.includes("-") && name !== "role") node[name] = value ?? "";
    else if (value === undefined) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  return node;
}

const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);

// `subject` tells a screen reader which of many alike buttons this is. With no `onclick` the button is off,
// but keeps the focus.
function button(kind, text, onclick, subject) {
  const label = subject ? `${text}: ${subject}` : undefined;
  return h(kind, { type: "button", onclick: onclick || null, "aria-label": label, "aria-disabled": !onclick }, text);
}

function card(name, aside, ...children) {
  const lead = lookUp(`${name}.lead`);
  const title = h("h2.grow", { id: `${name}-title`, tabIndex: -1 }, t(`${name}.title`));
  const header = h("header", h("div.row", title, aside), lead && h("p.quiet", lead));
  return h("section.card", { id: name, "aria-labelledby": title.key }, header, children);
}

// The items that page `name` of a long list shows.
function pageOf(name, items, size) {
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = Math.min(ui.pages[name] ?? 0, last);
  return { last, page, shown: items.slice(page * size, (page + 1) * size) };
}

function paged(name, items, size, row) {
  const { last, page, shown } = pageOf(name, items, size);
  const turn = (text, to) => button("button", t(text), to >= 0 && to <= last && (() => actions.turn(name, to)), t(`${name}.title`));
  const range = { from: page * size + 1, to: page * size + shown.length, n: items.length };
  return [
    shown.length > 0 && h(`ul.list.${name}`, shown.map(row)),
    last > 0 && h("div.row.ruled.pager", { key: "pager" }, h("p.quiet.grow", t("range", range)), turn("previous", page - 1), turn("next", page + 1)),
  ];
}
