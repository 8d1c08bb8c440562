// Keeps a refresh from moving what the owner is about to press.

let pointer = null; // This is where the mouse last was, as [x, y].
let slidButton = null; // This button has come to lie under the mouse without the mouse moving.

// Returns the nearest element under the mouse that matches `selector`, or null.
const underPointer = (selector) =>
  (pointer && document.elementFromPoint(...pointer)?.closest(selector)) ?? null;

// Tells whether the mouse or the focus is inside `element`.
function isInUse(element) {
  return (
    Boolean(element) && (element.contains(underPointer("*")) || element.contains(document.activeElement))
  );
}

// Returns the rows to draw in the list `name`, and how many new ones are `waiting` to be shown.
// While the mouse or the focus is in the list, its rows keep their places. A row that has gone then stays,
// marked as `gone`, and new ones wait.
function steadyRows(name, rows) {
  const before = ui.order[name];
  if (!before || !isInUse(document.querySelector(`ul.${name}`))) {
    ui.order[name] = rows;
    return { rows, waiting: 0 };
  }
  const byKey = new Map(rows.map((row) => [row.key, row]));
  const held = before.map((row) => byKey.get(row.key) ?? { ...row, gone: true });
  ui.order[name] = held;
  return { rows: held, waiting: rows.length - held.filter((row) => !row.gone).length };
}

// Runs `draw`, and scrolls so that the button or row under the mouse, or else the focus, stays where it was.
// If another button lands under the mouse all the same, the next click on it is not trusted.
function drawAnchored(draw) {
  const aimedAt = underPointer("button");
  const focused = byId("cards").contains(document.activeElement) ? document.activeElement : null;
  const anchor = aimedAt ?? underPointer("#cards li") ?? focused;
  const top = anchor?.getBoundingClientRect().top;
  draw();
  const wasOnScreen = top >= 0 && top < innerHeight;
  if (anchor?.isConnected && wasOnScreen) scrollBy(0, anchor.getBoundingClientRect().top - top);
  const landed = underPointer("button");
  if (landed !== aimedAt) slidButton = landed;
}

// Drops a click that may have been meant for another button, or whose button is still at work.
function guardClick(event) {
  const target = event.target.closest("button");
  if (!target) return;
  // `detail` counts the clicks of a mouse in a row, and is 0 for a key.
  const hasSlid = event.detail > 0 && target === slidButton;
  const isSecondOfTwo = event.detail > 1 && !target.closest(".pager");
  slidButton = null;
  if (hasSlid && !isSecondOfTwo) toast("problem", t("moved"));
  if (hasSlid || isSecondOfTwo || target.ariaBusy) {
    event.preventDefault();
    event.stopPropagation();
  } else if (!target.closest("dialog")) {
    pressedButton = target;
  }
}

addEventListener("click", guardClick, { capture: true });
addEventListener("pointermove", ({ pointerType, clientX, clientY }) => {
  pointer = pointerType === "touch" ? null : [clientX, clientY];
  slidButton = null;
});
document.documentElement.addEventListener("pointerleave", () => {
  pointer = null;
});
