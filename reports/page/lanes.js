
// Lanes: the recorded runs, and the rows that are made of them. Times here are
// seconds since the update began, so that two runs line up.

const runs = JSON.parse(byId("runs").textContent);

const groups = [
  { id: "violations", title: "Violations" },
  { id: "faults", title: "Faults" },
  { id: "version", title: "Cluster version" },
  { id: "levels", title: "Run levels and tasks", whole: true },
  { id: "operators", title: "Operators", busy: "busy" },
  { id: "nodes", title: "Nodes", busy: "out of service" },
  { id: "workloads", title: "Ready replicas", busy: "short of replicas" },
  { id: "actors", title: "Other writes, by actor", folded: true },
];

// Where states overlap, the later one here is drawn.
const looks = new Map([
  ["ready", "whole"], ["not upgradeable", "held"], ["applying", "work"], ["progressing", "work"],
  ["cordoned", "held"], ["draining", "drain"], ["not ready", "trouble"], ["booting", "boot"], ["rebooting", "boot"],
  ["gone", "held"], ["fault", "fault"], ["stopped", "held"], ["short", "short"], ["refused", "trouble"], ["degraded", "trouble"],
  ["failing", "trouble"], ["unavailable", "trouble"], ["crashed", "trouble"], ["down", "trouble"], ["violation", "violation"],
]);
const priority = new Map([...looks.keys()].map((state, i) => [state, i]));
const signs = new Map([["write", "■"], ["notice", "●"], ["eviction", "▼"], ["wait", "◇"], ["failure", "✕"]]);
const restful = new Set(["ready", "not upgradeable", "gone"]);

// lanesOf reads a run's lanes when they are first needed.
function lanesOf(run) {
  if (run.lanes) return run.lanes;
  const saved = JSON.parse(document.querySelectorAll("script.lanes")[runs.indexOf(run)].textContent) ?? [];
  const violations = new Map();
  for (const { story, invariant, subject, from, to, message } of run.violations) {
    const name = invariant + " " + subject;
    if (!violations.has(name)) violations.set(name, { group: "violations", name, title: invariant, subtitle: subject, spans: [] });
    violations.get(name).spans.push({ from, to, story, state: "violation", text: message });
  }
  const isPast = (lane) => lane.group === "version" && lane.marks.length === 0 && lane.spans.every((span) => span.to <= 0);
  run.lanes = [...violations.values(), ...saved].map((lane) => prepared(lane, run)).filter((lane) => !isPast(lane));
  return run.lanes;
}

function prepared(lane, run) {
  const spans = [...(lane.spans ?? []), ...countSpans(lane.counts ?? [], run)];
  const marks = lane.marks ?? [];
  for (const span of spans) {
    span.from -= run.start;
    span.to -= run.start;
  }
  for (const mark of marks) {
    mark.from = mark.at - run.start;
    mark.to = (mark.until ?? mark.at) - run.start;
  }
  const [kind, ...path] = lane.name.split("/");
  const isObject = path.length > 0 && lane.group !== "actors";
  return {
    title: !isObject ? lane.name : lane.group === "version" ? "Milestones" : path.at(-1),
    subtitle: lane.group === "workloads" ? [kind, ...path.slice(0, -1)].join(" in ") : "",
    ...lane, spans, marks, bars: lane.counts ? spans : flattened(spans), ...interestOf(spans, marks),
  };
}

function countSpans(counts, run) {
  const spans = counts.map((point, i) => {
    const ready = point[1], wanted = point[2];
    const state = ready >= wanted ? "ready" : ready > 0 ? "short" : "down";
    return { from: point[0], to: counts[i + 1]?.[0] ?? run.length, state, ready, wanted };
  });
  return spans.filter((span) => span.ready > 0 || span.wanted > 0);
}

const isCount = (span) => span.wanted !== undefined;
const nameOf = (span) => (isCount(span) ? `${span.ready} of ${span.wanted} ready` : span.state);

// flattened cuts overlapping spans into bars that follow one another.
function flattened(spans) {
  const times = [...new Set(spans.flatMap((span) => [span.from, span.to]))].sort((a, b) => a - b);
  const waiting = spans.toSorted((a, b) => b.from - a.from);
  const bars = [];
  let active = [];
  times.forEach((time, i) => {
    while (waiting.at(-1)?.from <= time) active.push(waiting.pop());
    bars.push(...active.filter((span) => span.from === span.to));
    active = active.filter((span) => span.to > time);
    if (active.length === 0) return;
    const top = active.reduce((a, b) => (priority.get(b.state) >= priority.get(a.state) ? b : a));
    if (bars.at(-1)?.source === top && bars.at(-1).to === time) bars.at(-1).to = times[i + 1];
    else bars.push({ ...top, source: top, from: time, to: times[i + 1] });
  });
  return bars;
}

// interestOf says when a lane first stirs in the update, and how badly it fares.
function interestOf(spans, marks) {
  let stirs = Infinity, trouble = 0;
  for (const span of spans) {
    if (span.to <= 0 || restful.has(span.state)) continue;
    stirs = Math.min(stirs, span.from);
    const lasted = span.to - Math.max(0, span.from);
    if (span.state === "short") trouble += lasted * (1 - span.ready / span.wanted);
    else if (looks.get(span.state) === "trouble" && span.state !== "not ready") trouble += 1e4 + lasted * 100;
    else if (span.state === "progressing" || span.state === "draining") trouble += lasted;
  }
  for (const mark of marks) if (mark.to >= 0 && mark.sign === "failure") trouble += 100;
  return { stirs, trouble };
}

// tracksOf pairs the lanes of the runs by name, and gives those of each group.
function tracksOf(shown) {
  const byGroup = new Map(groups.map((group) => [group.id, new Map()]));
  shown.forEach((run, side) => {
    for (const lane of lanesOf(run)) {
      const named = byGroup.get(lane.group);
      if (!named) continue;
      if (!named.has(lane.name)) named.set(lane.name, { name: lane.name, title: lane.title, subtitle: lane.subtitle, sides: [], stirs: lane.stirs, trouble: 0 });
      const track = named.get(lane.name);
      track.sides[side] = lane;
      track.trouble += lane.trouble;
    }
  });
  const inTurn = (a, b) => (a.stirs === b.stirs ? 0 : a.stirs - b.stirs);
  const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });
  const orders = { version: byName, levels: byName, operators: inTurn, nodes: inTurn, workloads: (a, b) => b.trouble - a.trouble };
  return new Map([...byGroup].map(([id, named]) => [id, [...named.values()].sort(orders[id] ?? (() => 0))]));
}

const matches = (text, filter) => (text ?? "").toLowerCase().includes(filter);
const spanMatches = (span, filter) => matches(span.state, filter) || matches(span.text, filter);

// marksOf leaves out the marks that a filter passes over, unless it names the lane.
const marksOf = (lane, filter) => (matches(lane.name, filter) ? lane.marks : lane.marks.filter((mark) => matches(mark.text, filter)));

const trackMatches = (track, filter) =>
  matches(track.name, filter) ||
  track.sides.some((lane) => lane.spans.some((span) => spanMatches(span, filter)) || lane.marks.some((mark) => matches(mark.text, filter)));

// rowsOf lists what is drawn. A large group shows the rows of the chosen finding
// and those that fared worst, until it is opened.
function rowsOf({ tracks, filter, folded, opened, story }) {
  const rows = [];
  for (const group of groups) {
    const all = tracks.get(group.id).filter((track) => !filter || trackMatches(track, filter));
    if (all.length === 0) continue;
    const isFolded = folded.has(group.id) && !filter;
    rows.push({ group, all, heading: true, isFolded });
    if (isFolded) continue;
    const isRelated = (track) => story?.lanes.has(track.name) ?? false;
    let shown = all;
    if (all.length > 8 && !filter && !opened.has(group.id) && (story || !group.whole)) {
      const ranked = all.toSorted((a, b) => isRelated(b) - isRelated(a) || b.trouble - a.trouble);
      const related = all.filter(isRelated).length;
      const kept = new Set(ranked.slice(0, story ? Math.max(related, group.id === "violations" ? 3 : 0) : 7));
      shown = all.filter((track) => kept.has(track));
    }
    for (const track of shown) rows.push({ group, track, related: isRelated(track) });
    if (shown.length < all.length) rows.push({ group, rest: all.length - shown.length, why: captionOf(all, shown, story) });
  }
  return rows;
}

// captionOf says why some rows are shown and others not, where there is a reason.
function captionOf(all, shown, story) {
  if (story) return "The chain of causes does not name these.";
  const worstHidden = Math.max(...all.filter((track) => !shown.includes(track)).map((track) => track.trouble));
  return shown.every((track) => track.trouble > worstHidden) ? "The rows above took longest or fared worst." : "";
}

function duration(seconds) {
  const tenths = Math.round(Math.abs(seconds) * 10);
  const whole = tenths < 600 ? tenths / 10 : Math.round(tenths / 10);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "m"], [whole % 60, "s"]];
  return (seconds < 0 && tenths > 0 ? "−" : "") + (parts.filter(([count]) => count > 0).map((part) => part.join("")).join("") || "0s");
}
