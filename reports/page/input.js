
// The pointer, the keyboard and the controls.

const tip = byId("tip");

function showTip(x, y, ...content) {
  tip.replaceChildren(...content);
  tip.hidden = false;
  tip.style.left = Math.max(4, Math.min(x + 12, innerWidth - tip.offsetWidth - 20)) + "px";
  tip.style.top = (y + 20 + tip.offsetHeight < innerHeight ? y + 20 : Math.max(4, y - 14 - tip.offsetHeight)) + "px";
}

const trackLeft = (side) => byId("axis").children[side + 1].getBoundingClientRect().left + byId("axis").children[side + 1].clientLeft;

// spotAt says what is under the pointer. Over a row's label, the time is undefined.
function spotAt({ clientX, clientY }) {
  const onAxis = clientY < byId("axis").getBoundingClientRect().bottom;
  const index = onAxis ? -1 : Math.floor((clientY - byId("rows").getBoundingClientRect().top) / rowHeight);
  const side = Math.max(0, state.shown.findLastIndex((_, each) => trackLeft(each) <= clientX));
  const pixel = clientX - trackLeft(side);
  const row = state.rows[index], lane = row?.track?.sides[side];
  const within = (slack) => (item) => scale.x(item.from) - slack <= pixel && pixel <= scale.x(item.to) + slack;
  const items = lane && pixel >= 0 ? [...lane.spans.filter(within(3)), ...marksOf(lane, state.filter).filter(within(6))] : [];
  return { index, row, side, items, time: pixel >= 0 && pixel <= scale.width ? scale.time(pixel) : undefined };
}

// drag is the pressed pointer. Once it has moved, it selects a time to zoom to.
let drag = null;

chart.addEventListener("pointerdown", (event) => {
  const onScrollbar = event.clientX > chart.getBoundingClientRect().left + chart.clientWidth;
  drag = event.button === 0 && !onScrollbar ? { x: event.clientX, spot: spotAt(event), box: null } : null;
});

chart.addEventListener("pointermove", (event) => {
  tip.hidden = true;
  if (drag?.spot.time !== undefined && (drag.box || Math.abs(event.clientX - drag.x) > 5)) {
    chart.setPointerCapture(event.pointerId);
    drag.box ??= element("div", "selection");
    const left = Math.min(drag.x, event.clientX) - byId("rows").getBoundingClientRect().left;
    byId("rows").append(placed(drag.box, left, Math.abs(event.clientX - drag.x)));
    return;
  }
  const { row, items, time } = spotAt(event);
  if (row?.track && (items.length > 0 || time === undefined)) {
    showTip(event.clientX, event.clientY, element("b", "", row.track.name), ...described(items, 5));
  }
});

chart.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const { spot, box } = drag;
  drag = null;
  tip.hidden = true;
  if (box) {
    const time = scale.time(event.clientX - trackLeft(spot.side));
    look(Math.min(time, spot.time), Math.max(time, spot.time));
  } else if (spot.row) {
    state.row = spot.index;
    activate(spot.row, spot.side, spot.items);
  }
});

for (const type of ["pointerleave", "pointercancel", "blur"]) {
  chart.addEventListener(type, () => {
    tip.hidden = true;
    drag?.box?.remove();
    drag = null;
  });
}

chart.addEventListener("wheel", (event) => {
  const sideways = event.shiftKey ? event.deltaX + event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : 0;
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 120), spotAt(event).time);
  else if (sideways) pan(sideways / scale.width);
  else return;
  event.preventDefault();
}, { passive: false });

// itemsOf lists what the arrow keys go through in a row, in both runs.
const itemsOf = (row) =>
  (row?.track?.sides ?? [])
    .flatMap((lane, side) => [...lane.spans, ...marksOf(lane, state.filter)].map((item) => ({ item, side })))
    .sort((a, b) => a.item.from - b.item.from);

function moveToRow(index) {
  if (state.rows.length === 0) return;
  state.row = Math.max(0, Math.min(index, state.rows.length - 1));
  state.item = -1;
  reveal(state.row);
  draw();
  const { group, track, rest, isFolded } = state.rows[state.row];
  const words = track?.name ?? (rest ? `Show ${rest} more` : `${group.title}: Enter ${isFolded ? "unfolds" : "folds"} it`);
  tellRow(0, 0, element("b", "", words));
}

function moveToItem(by) {
  const items = itemsOf(state.rows[state.row]);
  if (items.length === 0) return;
  const next = state.item < 0 ? items.findIndex(({ item }) => item.to >= state.view.from) : state.item + by;
  state.item = Math.max(0, Math.min(next, items.length - 1));
  const { item, side } = items[state.item], half = (state.view.to - state.view.from) / 2;
  if (!scale.inSight(item)) look(item.from - half, item.from + half);
  const run = state.shown[side];
  const title = state.rows[state.row].track.name + (state.shown.length > 1 ? ` (${run.label})` : "");
  tellRow(side, Math.max(0, scale.x(item.from)), element("b", "", title), ...described([item], 1));
}

function tellRow(side, pixel, ...content) {
  showTip(trackLeft(side) + pixel - 12, byId("rows").getBoundingClientRect().top + state.row * rowHeight + 12, ...content);
}

function activateCurrent() {
  const row = state.rows[state.row], items = itemsOf(row);
  const current = items[state.item] ?? (row?.group.id === "violations" ? items[0] : undefined);
  tip.hidden = true;
  if (row) activate(row, current?.side ?? items[0]?.side ?? 0, current ? [current.item] : []);
}

chart.addEventListener("keydown", (event) => {
  const across = (by) => (event.shiftKey ? pan(by / 5) : moveToItem(by));
  const action = new Map([
    ["ArrowUp", () => moveToRow(state.row - 1)], ["ArrowDown", () => moveToRow(state.row + 1)],
    ["PageUp", () => moveToRow(state.row - 15)], ["PageDown", () => moveToRow(state.row + 15)],
    ["Home", () => moveToRow(0)], ["End", () => moveToRow(Infinity)],
    ["ArrowLeft", () => across(-1)], ["ArrowRight", () => across(1)],
    ["+", () => zoom(0.5)], ["=", () => zoom(0.5)], ["-", () => zoom(2)], ["0", fitUpdate],
    ["Enter", activateCurrent], [" ", activateCurrent],
  ]).get(event.key);
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

// storyOpener is the button that chose the finding, and gets the focus back.
let storyOpener = null;

function dismiss() {
  const hadFocus = byId("detail").contains(document.activeElement);
  tip.hidden = true;
  closeDetail();
  writeAddress();
  if (hadFocus) (storyOpener ?? chart).focus();
  storyOpener = null;
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("detail").hidden) {
    // The filter would otherwise be emptied too.
    event.preventDefault();
    dismiss();
  }
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("filter").focus();
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-story], button[data-variant]");
  if (button?.dataset.story) {
    storyOpener = button;
    chooseStory(button.dataset.story);
  } else if (button) {
    chooseVariant(document.querySelectorAll(".variant")[button.dataset.variant]);
    writeAddress();
  }
});

const clicks = {
  "zoom-in": () => zoom(0.5), "zoom-out": () => zoom(2), earlier: () => pan(-0.4), later: () => pan(0.4),
  "fit-update": fitUpdate, "fit-run": () => look(wholeRun().from, wholeRun().to), close: dismiss,
};
for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);

for (const select of [byId("run"), byId("beside")]) {
  select.append(...runs.map((run, index) => new Option(printable(run.label), index)));
  select.parentElement.hidden = runs.length < 2;
  select.addEventListener("change", () => {
    const [run, beside] = [runs[byId("run").value], runs[byId("beside").value]];
    if (run !== state.shown[0]) closeDetail();
    const { from, to } = state.view;
    showRuns(run, beside);
    if (state.story) look(from, to);
    writeAddress();
  });
}

byId("filter").addEventListener("input", ({ target }) => {
  state.filter = target.value.trim().toLowerCase();
  chart.scrollTop = 0;
  arrange();
});

chart.addEventListener("scroll", draw);
// Drawing can resize the chart, so it waits until the observer is done.
new ResizeObserver(() => requestAnimationFrame(draw)).observe(chart);

byId("explorer").hidden = false;
drawLegend(byId("legend"));
addEventListener("hashchange", followAddress);
followAddress();
