// Keeps a refresh from moving what the owner is about to press.

let pointer = null; // where the mouse last was
let slid = null; // a button that has come to lie under the mouse without the mouse moving

const underPointer = (selector) => (pointer && document.elementFromPoint(...pointer)?.closest(selector)) ?? null;
const isHeld = (element) => Boolean(element) && [underPointer("*"), document.activeElement].some((held) => element.contains(held));

// While the pointer or the focus is in a list, its rows keep their places. One that has gone stays, marked
// as `gone`, and new ones are counted as `waiting`.
function steady(name, rows) {
  const before = ui.order[name];
  if (!before || !isHeld(document.querySelector(`ul.${name}`))) return { rows: (ui.order[name] = rows), waiting: 0 };
  const now = new Map(rows.map((row) => [row.key, row]));
  const held = before.map((row) => now.get(row.key) ?? { ...row, gone: true });
  return { rows: (ui.order[name] = held), waiting: rows.length - held.filter((row) => !row.gone).length };
}

// Runs `draw`, and scrolls so that the control or row under the pointer, or else the focus, stays where it was.
function anchored(draw) {
  const [aimed, focused] = [underPointer("button"), document.activeElement];
  const anchor = aimed ?? underPointer("#cards li") ?? ($("cards").contains(focused) ? focused : null);
  const top = anchor?.getBoundingClientRect().top;
  draw();
  if (anchor?.isConnected && top >= 0 && top < innerHeight) scrollBy(0, anchor.getBoundingClientRect().top - top);
  const landed = underPointer("button");
  if (landed !== aimed) slid = landed;
}

addEventListener("pointermove", ({ pointerType, clientX, clientY }) => {
  [pointer, slid] = [pointerType === "touch" ? null : [clientX, clientY], null];
});
document.documentElement.addEventListener("pointerleave", () => { pointer = null; });

// A press is dropped if it may have been meant for another button, or if this one is still at work.
addEventListener("click", (event) => {
  const target = event.target.closest("button");
  if (!target) return;
  const hasSlid = event.detail > 0 && target === slid;
  const isSecondOfTwo = event.detail > 1 && !target.closest(".pager");
  slid = null;
  if (hasSlid && !isSecondOfTwo) toast("problem", t("moved"));
  if (hasSlid || isSecondOfTwo || target.ariaBusy) {
    event.preventDefault();
    event.stopPropagation();
  } else if (!target.closest("dialog")) {
    pressed = target;
  }
}, { capture: true });
