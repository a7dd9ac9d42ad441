
// Drawing. Only the rows in sight are in the document, and only as much of each
// as has a pixel to itself.

const rowHeight = 30;

function placed(made, left, width) {
  made.style.left = left + "px";
  if (width !== undefined) made.style.width = width + "px";
  return made;
}

// scaleOf maps the time in view to the pixels of one track.
function scaleOf({ from, to }, width) {
  const x = (time) => ((time - from) / (to - from)) * width;
  const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
  const least = ((to - from) * 72) / Math.max(width, 1);
  const step = steps.find((each) => each >= least) ?? Math.ceil(least / 86400) * 86400;
  const ticks = [];
  for (let n = Math.ceil(from / step); n * step < to; n++) ticks.push(n * step);
  const inSight = (item) => item.to >= from && item.from <= to;
  // extent is the left edge and the width of an item, cut off just outside the track.
  const extent = (item) => {
    const left = Math.max(-2, x(item.from));
    return [left, Math.max(3, Math.min(width + 2, x(item.to)) - left)];
  };
  return { width, x, ticks, inSight, extent, time: (pixel) => from + (pixel / width) * (to - from) };
}

function drawAxis(track, run, scale) {
  const verdict = element("span", "verdict", run.verdict);
  verdict.dataset.verdict = run.verdict;
  const ending = `${run.outcome} ${run.outcome === "Completed" ? "in" : "after"} ${duration(run.ended - run.start)}`;
  track.replaceChildren(
    element("div", "caption", verdict, " ", element("b", "", run.label), " · " + ending),
    ...scale.ticks.filter((time) => scale.x(time) < scale.width - 34).map((time) => placed(element("div", "tick", duration(time)), scale.x(time))),
  );
}

function drawRow(row, state, scale) {
  const made = element("div", "row");
  if (row.heading) {
    made.classList.add("heading");
    made.classList.toggle("folded", row.isFolded);
    made.append(element("div", "label", element("span", "", row.group.title, " ", element("small", "", row.all.length))));
  } else if (row.rest) {
    made.classList.add("rest");
    made.append(element("div", "label", element("span", "", `Show ${row.rest} more`)));
  } else {
    made.classList.toggle("related", row.related);
    made.append(element("div", "label", element("span", "", row.track.title), element("small", "", row.track.subtitle)));
  }
  state.shown.forEach((run, side) => {
    const track = element("div", "track", ...backdrop(run, state, scale));
    const lane = row.track?.sides[side];
    if (row.heading && row.group.busy && row.all.length > 8) drawBusy(track, row, side, scale);
    if (row.rest && side === 0) track.append(element("small", "", row.why));
    if (lane) drawLane(track, lane, state, scale);
    if (lane && side === 0 && state.story) drawPins(track, lane, state.story, scale);
    made.append(track);
  });
  return made;
}

// backdrop is what crosses every row: the grid, the update's two ends, and violations.
function backdrop(run, { story }, scale) {
  const rules = scale.ticks.map((time) => placed(element("div", "rule"), scale.x(time)));
  const bounds = [0, run.ended - run.start].map((time) => placed(element("div", "rule bound"), scale.x(time)));
  const isChosen = story?.run === run;
  const others = run.violations.slice(0, 10).map(({ from, to }, i) => ({ from: from - run.start, to: to - run.start, faint: isChosen || i > 0 }));
  const bands = [...others, ...(isChosen ? [story] : [])].filter(scale.inSight);
  return [...rules, ...bounds, ...bands.map((band) => placed(element("div", band.faint ? "band faint" : band.warning ? "band warning" : "band"), ...scale.extent(band)))];
}

function drawLane(track, lane, { filter }, scale) {
  track.dataset.group = lane.group;
  track.classList.toggle("barless", lane.bars.length === 0);
  track.classList.toggle("unmarked", lane.marks.length === 0 && lane.group !== "workloads");
  // Bars too narrow to tell apart are drawn as one, in the state that matters most.
  const bars = [];
  for (const bar of lane.bars.filter(scale.inSight)) {
    const last = bars.at(-1);
    const touches = last && scale.x(bar.from) - scale.x(last.to) < 1;
    const isNarrow = (item, pixels) => scale.x(item.to) - scale.x(item.from) < pixels;
    if (touches && last.state === bar.state && isNarrow(last, 40) && isNarrow(bar, 40) && !isCount(bar)) last.to = bar.to;
    else if (touches && isNarrow(last, 2) && isNarrow(bar, 2)) Object.assign(last, priority.get(bar.state) > priority.get(last.state) ? bar : {}, { from: last.from, to: bar.to });
    else bars.push({ ...bar });
  }
  for (const bar of bars.sort((a, b) => priority.get(a.state) - priority.get(b.state))) {
    const [left, width] = scale.extent(bar);
    const text = ["violation", "fault"].includes(bar.state) || lane.group === "version" ? bar.text : "";
    const words = [text || nameOf(bar), isCount(bar) && `${bar.ready}/${bar.wanted}`].find((each) => each && width > Math.min(each.length, 12) * 5.8 + 8);
    const made = placed(element("div", "bar", words ?? ""), left, width);
    made.dataset.look = looks.get(bar.state);
    if (bar.state === "short") made.style.setProperty("--level", (100 * bar.ready) / bar.wanted + "%");
    track.append(made);
  }

  const order = [...signs.keys()];
  const cells = new Map();
  for (const mark of marksOf(lane, filter).filter(scale.inSight)) {
    const cell = Math.round(scale.x(mark.from) / 7);
    if (!cells.has(cell) || order.indexOf(mark.sign) > order.indexOf(cells.get(cell).sign)) cells.set(cell, mark);
  }
  for (const mark of cells.values()) {
    const parts = [placed(element("div", "mark", signs.get(mark.sign) ?? ""), scale.x(mark.from))];
    if (scale.extent(mark)[1] > 10) parts.push(placed(element("div", "repeats"), ...scale.extent(mark)));
    for (const part of parts) part.dataset.sign = mark.sign;
    track.append(...parts);
  }
}

// drawPins numbers the causes of the chosen finding, each on its own row.
function drawPins(track, lane, story, scale) {
  const pins = [];
  for (const step of story.steps.filter((each) => each.lane === lane.name)) {
    const last = pins.at(-1);
    if (last && scale.x(step.at) - last.left < 21) last.numbers.push(step.number);
    else pins.push({ left: scale.x(step.at), numbers: [step.number] });
  }
  for (const { left, numbers } of pins) {
    const words = numbers.length > 2 ? `${numbers[0]}…${numbers.at(-1)}` : numbers.join(",");
    track.append(placed(element("div", left < 12 + 8 * words.length ? "pin rightwards" : "pin", words), left));
  }
}

// drawBusy sums a large group up: how many of its rows are astir at each moment.
function drawBusy(track, row, side, scale) {
  const columns = Math.max(1, Math.floor(scale.width));
  const changes = new Int32Array(columns + 1);
  const column = (time) => Math.min(columns, Math.max(0, Math.round(scale.x(time))));
  for (const { sides } of row.all) {
    for (const bar of sides[side]?.bars ?? []) {
      if (restful.has(bar.state)) continue;
      changes[column(bar.from)]++;
      changes[column(bar.to)]--;
    }
  }
  let count = 0, peak = 0, outline = "M0 0";
  changes.forEach((change, x) => {
    count += change;
    peak = Math.max(peak, count);
    if (change !== 0) outline += `H${x}V${-count}`;
  });
  if (peak === 0) return;
  const [chart, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  chart.setAttribute("viewBox", `0 ${-peak} ${columns} ${peak}`);
  chart.setAttribute("preserveAspectRatio", "none");
  path.setAttribute("d", outline);
  chart.append(path);
  track.append(chart, element("small", "", `up to ${peak} ${row.group.busy}`));
}

function drawLegend(legend) {
  const bars = {
    violation: "violation", work: "applying, progressing", held: "cordoned, held", drain: "draining", boot: "rebooting",
    short: "short of replicas", trouble: "down, failing", fault: "fault",
  };
  for (const [look, words] of Object.entries(bars)) {
    const swatch = element("span", "bar");
    swatch.dataset.look = look;
    legend.append(element("span", "", swatch, words));
  }
  for (const [sign, glyph] of signs) {
    const swatch = element("span", "mark", glyph);
    swatch.dataset.sign = sign;
    legend.append(element("span", "", swatch, sign === "notice" ? "milestone" : sign));
  }
}

// described tells spans and marks in words, for the tooltip and the detail.
function described(items, most) {
  const told = items.slice(0, most).map((item) => {
    let when = duration(item.from);
    if (item.repeats) when += `, and ${item.repeats} more until ${duration(item.to)}`;
    else if (item.to > item.from) when += `, for ${duration(item.to - item.from)}`;
    const title = item.state ? [element("b", "", nameOf(item)), " "] : [signs.get(item.sign) + " "];
    return element("div", "item", element("small", "", when), ...title, item.text ?? "");
  });
  if (items.length > most) told.push(element("div", "item quiet", `and ${items.length - most} more`));
  return told;
}
