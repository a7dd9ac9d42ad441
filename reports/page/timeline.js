
// The timeline's state, and what changes it.

const chart = byId("chart");
const state = {
  shown: [], tracks: null, rows: [], view: { from: 0, to: 1 }, filter: "", story: null,
  folded: new Set(groups.filter((group) => group.folded).map((group) => group.id)), opened: new Set(),
  // variant and finding are the numbers of those that are shown.
  variant: 0, finding: undefined,
  // row and item are where the keyboard is.
  row: 0, item: -1,
};
let scale;

function draw() {
  if (state.shown.length === 0) return;
  const tracks = state.shown.map(() => element("div", "track"));
  byId("axis").replaceChildren(element("div", "label", element("span", "", "Virtual time since"), element("span", "", "the update began")), ...tracks);
  byId("rows").style.height = Math.max(1, state.rows.length) * rowHeight + "px";
  scale = scaleOf(state.view, tracks[0].clientWidth);
  tracks.forEach((track, side) => drawAxis(track, state.shown[side], scale));

  const first = Math.max(0, Math.floor(chart.scrollTop / rowHeight) - 3);
  const rows = state.rows.slice(first, first + Math.ceil(chart.clientHeight / rowHeight) + 6).map((row, i) => {
    const made = drawRow(row, state, scale);
    made.style.top = (first + i) * rowHeight + "px";
    made.classList.toggle("current", first + i === state.row);
    return made;
  });
  byId("rows").replaceChildren(...(state.rows.length > 0 ? rows : [element("p", "nothing", "No row or event matches.")]));
}

function arrange() {
  if (state.shown.length === 0) return;
  state.rows = rowsOf(state);
  state.row = Math.max(0, Math.min(state.row, state.rows.length - 1));
  state.item = -1;
  draw();
}

// wholeRun is the furthest that the view can go.
function wholeRun() {
  const from = Math.min(...state.shown.map((run) => -run.start));
  const to = Math.max(from + 1, ...state.shown.map((run) => run.length - run.start));
  return { from: from - (to - from) * 0.03, to: to + (to - from) * 0.03 };
}

function look(from, to) {
  const limit = wholeRun();
  const length = Math.min(Math.max(to - from, 1), limit.to - limit.from);
  const start = Math.min(Math.max((from + to - length) / 2, limit.from), limit.to - length);
  state.view = { from: start, to: start + length };
  draw();
}

function fitUpdate() {
  const ends = state.shown.flatMap((run) => [run.ended, ...run.violations.map((violation) => violation.from)].map((time) => time - run.start));
  const end = ends.reduce((a, b) => Math.max(a, b), 30);
  look(-0.02 * end, 1.04 * end);
}

function zoom(factor, around = (state.view.from + state.view.to) / 2) {
  look(around - (around - state.view.from) * factor, around + (state.view.to - around) * factor);
}

function pan(share) {
  const by = (state.view.to - state.view.from) * share;
  look(state.view.from + by, state.view.to + by);
}

function showVariant(index) {
  state.variant = index;
  for (const section of document.querySelectorAll(".variant")) section.hidden = Number(section.dataset.variant) !== index;
  for (const button of document.querySelectorAll(".scenario button")) button.setAttribute("aria-current", Number(button.dataset.variant) === index);
  document.querySelectorAll(".scenario").forEach((variants, i) => {
    variants.hidden = !variants.querySelector("[aria-current=true]");
    byId("scenarios")?.children[i].setAttribute("aria-current", !variants.hidden);
  });
}

// showRuns draws a run, and another beside it. Either may be missing.
function showRuns(run, beside) {
  state.shown = run ? [run, beside].filter((each, side) => each && (side === 0 || each !== run)) : [];
  byId("timeline").hidden = !run;
  if (!run) return;
  showVariant(run.variant);
  byId("run").value = runs.indexOf(run);
  byId("beside").value = runs.indexOf(state.shown[1]);
  // The keyboard passes over a disabled option, and would stick at one that is refused.
  for (const option of byId("beside").options) option.disabled = runs[option.value] === run;
  byId("sides").replaceChildren(...state.shown.map((each, side) => element("span", "", element("b", "", side ? "Right: " : "Left: "), each.label)));
  byId("sides").hidden = state.shown.length < 2;
  byId("trace").textContent = printable(run.trace);
  byId("trace").href = "./" + encodeURIComponent(run.trace);
  state.tracks = tracksOf(state.shown);
  state.rows = rowsOf(state);
  fitUpdate();
}

function chooseVariant(section) {
  closeDetail();
  showVariant(Number(section.dataset.variant));
  showRuns(runs[section.dataset.run], state.shown[1]);
}

function openDetail(...content) {
  byId("detail-body").replaceChildren(...content);
  byId("detail").hidden = false;
  byId("detail").scrollTop = 0;
  state.finding = undefined;
}

function closeDetail() {
  byId("detail").hidden = true;
  state.story = null;
  state.finding = undefined;
  arrange();
}

// chooseStory goes to a finding's moment, and tells its causes beside the timeline.
function chooseStory(id) {
  const template = byId("story-" + id);
  if (!template) return;
  const { from, to, subject, node } = template.dataset;
  const run = runs[template.dataset.run];
  state.story = null;
  openDetail(template.content.cloneNode(true));
  if (run) {
    const steps = [...byId("detail").querySelectorAll("[data-at]")].map(({ dataset }, i) => ({ number: i + 1, at: dataset.at - run.start, lane: dataset.lane }));
    const own = run.violations.filter((violation) => violation.story === Number(id)).map((violation) => violation.invariant + " " + violation.subject);
    state.story = { run, steps, warning: "warning" in template.dataset, from: from - run.start, to: to - run.start, lanes: new Set([subject, "Node/" + node, ...own, ...steps.map((step) => step.lane)]) };
    state.filter = byId("filter").value = "";
    showRuns(run, state.shown.find((other, side) => other !== run && (side === 1 || state.shown[1] === run)));
    // A cause with no row of its own is pinned on the violation.
    const drawn = new Set(state.rows.map((row) => row.track?.name));
    for (const step of steps) if (!drawn.has(step.lane)) step.lane = own[0];
    // Of a finding that outlasts the update, the beginning is what tells.
    const times = [state.story.from, ...(Number(to) < run.ended ? [state.story.to] : []), ...steps.map((step) => step.at)];
    const margin = Math.max(30, (Math.max(...times) - Math.min(...times)) * 0.2);
    look(Math.min(...times) - margin, Math.max(...times) + margin);
    const last = state.rows.findLastIndex((row) => row.related);
    state.row = Math.max(0, last);
    chart.scrollTop = 0;
    reveal(state.row);
  } else {
    const variant = Number(template.dataset.variant);
    if (variant !== state.variant) showRuns(runs[document.querySelectorAll(".variant")[variant].dataset.run], state.shown[1]);
    showVariant(variant);
    arrange();
  }
  state.finding = id;
  writeAddress();
  showDetail();
  byId("detail").focus({ preventScroll: true });
}

// showDetail scrolls to the detail, which on a narrow screen is below the timeline.
function showDetail() {
  const isBelow = byId("detail").offsetTop > byId("explorer").offsetTop;
  byId(isBelow ? "detail" : "explorer").scrollIntoView({ block: isBelow ? "start" : "nearest" });
}

function reveal(row) {
  const top = row * rowHeight, room = chart.clientHeight - byId("axis").offsetHeight;
  chart.scrollTop = Math.min(top, Math.max(chart.scrollTop, top + rowHeight - room));
}

// activate does what a click or Enter means for a row, and for the items at that spot.
function activate(row, side, items) {
  const violation = items.find((item) => item.story >= 0);
  if (row.heading) {
    if (!state.folded.delete(row.group.id)) state.folded.add(row.group.id);
    state.opened.delete(row.group.id);
    arrange();
  } else if (row.rest) {
    state.opened.add(row.group.id);
    arrange();
  } else if (violation) {
    chooseStory(violation.story);
  } else if (row.track.sides[side]) {
    const lane = row.track.sides[side], run = state.shown[side];
    const told = items.length > 0 ? items : [...lane.spans, ...marksOf(lane, state.filter)].sort((a, b) => a.from - b.from);
    const omitted = lane.omitted ? [element("p", "item quiet", `${lane.omitted} more events of this row are only in the trace.`)] : [];
    openDetail(element("h2", "", lane.name), element("p", "quiet", run.label), ...described(told, 1000), ...omitted);
    draw();
    writeAddress();
    showDetail();
  }
}
