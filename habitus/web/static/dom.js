// Drawing. A view is a plain description of an element, and `patch` changes only what differs from the last
// one. So a refresh leaves focus, typed text and an open menu alone. Strings only ever become text nodes, so
// no name can turn into markup.

const byId = (id) => document.getElementById(id);
const drawnViews = new WeakMap(); // This holds the view that each element was last drawn from.

// Returns the view of an element, as in h("p.quiet", {id: "x"}, "text", child). The props may be left out.
// A prop with a dash in its name is an attribute, and any other is a property. `key`, or else `id`, says
// which element this is among its siblings. Children may be nested in arrays, and false ones are skipped.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = children[0]?.constructor === Object && !children[0].tag;
  const { key, ...props } = hasProps ? children.shift() : {};
  return { tag, key: key ?? props.id, props: { className: classes.join(" "), ...props }, children };
}

// Makes the children of `parent` match these views. A node with the same tag and key is reused.
function patch(parent, children) {
  const identity = (view) => `${view?.tag} ${view?.key}`;
  const unused = Map.groupBy(parent.childNodes, (node) => identity(drawnViews.get(node)));
  const views = children.flat(Infinity).filter(Boolean);
  const nodes = views.map((view) => drawNode(unused.get(identity(view))?.shift(), view));
  for (const node of [...unused.values()].flat()) node.remove();
  // Moving an element takes the focus from it, so its siblings move around it.
  const focused = nodes.find((node) => node.contains(document.activeElement));
  nodes.forEach((node, at) => {
    while (node === focused && parent.childNodes[at] !== focused) parent.childNodes[at].remove();
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

// Makes `node` match a view or a string, and returns it. If there is no node yet, one is created.
function drawNode(node, view) {
  if (typeof view === "string") {
    node ??= document.createTextNode(view);
    if (node.data !== view) node.data = view;
    return node;
  }
  node ??= document.createElement(view.tag);
  const before = drawnViews.get(node)?.props ?? {};
  drawnViews.set(node, view);
  patch(node, view.children); // The children come first, since a select's value needs its options.
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name];
    // `value` is compared with the element's own, since that also moves when a select's options change.
    const isSame =
      name === "value" ? name in before && `${node.value}` === `${value}` : value === before[name];
    if (!isSame) setProp(node, name, value);
  }
  return node;
}

// Sets a property or an attribute of an element, or clears it if `value` is undefined.
function setProp(element, name, value) {
  const isAttribute = name.includes("-") || name === "role";
  if (!isAttribute) element[name] = value ?? "";
  else if (value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value);
}

// Returns a small label. Its `tone` is "good", "warn", "bad", or nothing for a neutral one.
const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);

// Returns a button. With no `onclick` it is switched off, but can keep the focus. `subject` tells a screen
// reader which of many alike buttons this is.
function button(selector, text, onclick, subject) {
  const label = subject ? `${text}: ${subject}` : undefined;
  const props = { type: "button", onclick: onclick || null, "aria-label": label, "aria-disabled": !onclick };
  return h(selector, props, text);
}

// Returns a section of the page, headed by the texts `NAME.title` and `NAME.lead`, with `aside` beside them.
function card(name, aside, ...children) {
  const lead = lookUp(`${name}.lead`);
  const title = h("h2.grow", { id: `${name}-title`, tabIndex: -1 }, t(`${name}.title`));
  const header = h("header", h("div.row", title, aside), lead && h("p.quiet", lead));
  return h("section.card", { id: name, "aria-labelledby": title.key }, header, children);
}

// Returns the page that the list `name` is turned to, its last page, and the items that it shows.
function pageOf(name, items, size) {
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = Math.min(ui.pages[name] ?? 0, last);
  return { last, page, shown: items.slice(page * size, (page + 1) * size) };
}

// Returns one page of a long list, drawn by `row`, with buttons to turn it if there are more.
function pagedList(name, items, size, row) {
  const { last, page, shown } = pageOf(name, items, size);
  const turnButton = (text, to) => {
    const exists = to >= 0 && to <= last;
    return button("button", t(text), exists && (() => actions.turnPage(name, to)), t(`${name}.title`));
  };
  const range = h(
    "p.quiet.grow",
    t("range", { from: page * size + 1, to: page * size + shown.length, n: items.length }),
  );
  return [
    shown.length > 0 && h(`ul.list.${name}`, shown.map(row)),
    last > 0 &&
      h(
        "div.row.ruled.pager",
        { key: "pager" },
        range,
        turnButton("previous", page - 1),
        turnButton("next", page + 1),
      ),
  ];
}
