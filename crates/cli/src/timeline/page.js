// Draws `about`, `stays` and `marks`. Users' text only ever goes into the page as `textContent`.

const $ = (id) => document.getElementById(id);
const number = (value) => Math.round(value).toLocaleString("en");
const PALETTE = ["#4e79a7", "#f28e2b", "#59a14f", "#b07aa1", "#76b7b2", "#edc948", "#ff9da7",
  "#9c755f", "#a0cbe8", "#8cd17d"];
const INK = "#1d2430", FAINT = "#eef1f5", BARRIER = "#d62728";
const LEFT = 56, AXIS = 18, MOST_KEYS = 20;
const RESOURCES = [["warp slots", INK], ["registers", "#1f9e89"], ["shared memory", "#c2571a"]];
const [START, ISSUE, ARRIVE, RELEASE, EXIT, RESET] = [0, 1, 2, 3, 4, 5];

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addKey(parent, name, colour) {
  const key = element("span", parent, { className: "key", title: name });
  element("i", key).style.background = colour;
  key.append(name);
}

// Launches of one kernel share a colour.
const colours = new Map();
function colourOf(name) {
  if (!colours.has(name)) colours.set(name, PALETTE[colours.size % PALETTE.length]);
  return colours.get(name);
}
const kernelById = new Map();
for (const kernel of [...about.kernels].sort((a, b) => a.id - b.id)) {
  kernel.colour = colourOf(kernel.name);
  kernelById.set(kernel.id, kernel);
}

// Each lane is a run of stays that do not overlap, in order of time.
const starts = new Float64Array(stays.gap.length), ends = new Float64Array(stays.gap.length);
let laneCount = 1, decoded = 0;
const lanes = stays.lanes.map(([sm, lane, count]) => {
  const first = decoded;
  for (let time = 0; decoded < first + count; decoded++) {
    starts[decoded] = time + stays.gap[decoded];
    ends[decoded] = time = starts[decoded] + stays.length[decoded];
  }
  laneCount = Math.max(laneCount, lane + 1);
  return { sm, lane, first, last: decoded };
});

function firstEndingAfter({ first, last }, time) {
  while (first < last) {
    const middle = (first + last) >> 1;
    if (ends[middle] > time) last = middle;
    else first = middle + 1;
  }
  return first;
}

const whole = Math.max(about.cycles + 1, about.violation === null ? 10 : about.violation + 10);
const view = { from: 0, to: whole, width: 1, sm: lanes[0]?.sm ?? 0 };
const toX = (time) => ((time - view.from) * view.width) / (view.to - view.from);
const toTime = (x) => view.from + (x * (view.to - view.from)) / view.width;
const clampedX = (time) => Math.min(Math.max(toX(time), 0), view.width);

// Clears a canvas, draws the time axis below `height`, and moves the origin past the labels.
function begin(id, height) {
  const canvas = $(id), context = canvas.getContext("2d");
  canvas.style.height = `${height + AXIS}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = (height + AXIS) * devicePixelRatio;
  view.width = Math.max(canvas.clientWidth - LEFT, 1);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.translate(LEFT, 0);
  context.font = "11px system-ui, sans-serif";
  const rough = Math.max(toTime(110) - view.from, 1), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  for (let tick = Math.ceil(view.from / step), n = 0; n < 100 && tick * step < view.to; tick++, n++) {
    context.fillStyle = FAINT;
    context.fillRect(toX(tick * step), 0, 1, height + 4);
    context.fillStyle = INK;
    context.fillText(number(tick * step), toX(tick * step) + 2, height + 14);
  }
  context.fillText("cycle", -LEFT, height + 14);
  return context;
}

function label(context, text, y) {
  context.fillStyle = INK;
  context.fillText(text, -LEFT, y);
}

function markViolation(context, height) {
  if (about.violation === null || toX(about.violation) < 0) return;
  context.fillStyle = BARRIER;
  context.fillRect(toX(about.violation) - 1, 0, 2, height);
}

const smHeight = Math.max(Math.min(Math.floor(520 / about.sms), 14 * laneCount + 6), 4);
const laneHeight = (smHeight - (smHeight > 12 ? 4 : 1)) / laneCount;

function drawBlocks() {
  const context = begin("blocks", smHeight * about.sms), labelEvery = Math.ceil(14 / smHeight);
  for (let sm = 0; sm < about.sms; sm += labelEvery) label(context, `SM ${sm}`, sm * smHeight + 10);
  context.fillRect(-5, view.sm * smHeight, 3, smHeight - 1);
  const height = laneHeight > 4 ? laneHeight - 1 : laneHeight;
  // In a lane that is thinner than a pixel, only wide blocks can be told apart.
  const narrow = laneHeight < 1 ? 32 : 4;
  for (const lane of lanes) {
    // Neighbours too narrow to tell apart become one rectangle, so a frame's cost follows its pixels.
    let left = 0, right = 0, colour = null;
    const flush = () => {
      context.fillStyle = colour;
      const width = right - left > 4 ? right - left - 1 : right - left;
      context.fillRect(left, lane.sm * smHeight + lane.lane * laneHeight, width, height);
    };
    for (let i = firstEndingAfter(lane, view.from); i < lane.last && starts[i] < view.to; i++) {
      const from = clampedX(starts[i]), to = clampedX(ends[i]);
      const own = about.kernels[stays.kernel[i]].colour;
      if (to <= right) continue;
      if (own !== colour || from > right + 1 || to - from > narrow) {
        flush();
        [left, colour] = [from, own];
      }
      right = Math.max(to, left + 1);
    }
    flush();
  }
  markViolation(context, smHeight * about.sms);
}

function drawResources() {
  const height = 90, context = begin("resources", height), columns = Math.ceil(view.width);
  const steps = RESOURCES.map(() => new Float64Array(columns + 2));
  // A step is split between two columns, so that blocks shorter than a pixel still count.
  const step = (x, takes, sign) => {
    const column = Math.floor(x), part = x - column;
    for (let r = 0; r < steps.length; r++) {
      steps[r][column] += sign * takes[r] * (1 - part);
      steps[r][column + 1] += sign * takes[r] * part;
    }
  };
  for (const lane of lanes) {
    for (let i = firstEndingAfter(lane, view.from); i < lane.last && starts[i] < view.to; i++) {
      const takes = about.kernels[stays.kernel[i]].takes;
      step(clampedX(starts[i]), takes, 1);
      step(clampedX(ends[i]), takes, -1);
    }
  }
  label(context, "100%", 10);
  label(context, "0%", height);
  RESOURCES.forEach(([, colour], r) => {
    // Each line is thinner than the last, so that equal ones all show.
    context.lineWidth = RESOURCES.length - r;
    context.strokeStyle = colour;
    context.beginPath();
    for (let x = 0, held = 0; x < columns; x++) {
      held += steps[r][x];
      const share = Math.min(held / (about.capacity[r] * about.sms || 1), 1);
      context.lineTo(x, height - 1 - share * (height - 3));
    }
    context.stroke();
  });
  markViolation(context, height);
}

const courses = (about.courses ?? []).filter((course) => course.epochs.length > 0);
const topIpc = courses.reduce((top, { goal, epochs }) =>
  epochs.reduce((top, [, , ipc]) => Math.max(top, ipc), Math.max(top, goal ?? 0)), 1);

function drawEpochs() {
  const height = 130, context = begin("epochs", height);
  const toY = (ipc) => height - 1 - (ipc / topIpc) * (height - 4);
  label(context, number(topIpc), 10);
  label(context, "0", height);
  context.lineWidth = 2;
  for (const { name, goal, epochs } of courses) {
    const line = (dashes, level) => {
      context.setLineDash(dashes);
      context.beginPath();
      for (const [end, cycles, ipc] of epochs) {
        for (const time of [end - cycles, end]) context.lineTo(clampedX(time), toY(level ?? ipc));
      }
      context.stroke();
    };
    context.strokeStyle = colourOf(name);
    line([]);
    if (goal !== null) line([6, 4], goal);
  }
}

// The chosen SM's warps: for each, its lives, its waits at barriers and its issues.
let warps = [];
function chooseSm(sm) {
  $("sm").value = view.sm = sm;
  const { events, partial } = marks[sm], rows = new Map();
  const close = (spans, time) => spans.length > 0 && (spans.at(-1).to ??= time);
  let time = 0;
  for (let i = 0; i < events.length; i += 4) {
    const [since, warp, kind, kernel] = events.slice(i, i + 4);
    time += since;
    if (kind !== RESET && !rows.has(warp)) rows.set(warp, { warp, lives: [], waits: [], issues: [] });
    for (const row of kind === RESET ? rows.values() : [rows.get(warp)]) {
      if (kind === START) row.lives.push({ from: time, kernel: kernelById.get(kernel) });
      if (kind === ISSUE) row.issues.push(time);
      if (kind === ARRIVE) row.waits.push({ from: time + 1 });
      if ([ISSUE, RELEASE, EXIT, RESET].includes(kind)) close(row.waits, time);
      if ([EXIT, RESET].includes(kind)) close(row.lives, time + 1);
    }
  }
  warps = [...rows.values()].sort((a, b) => a.warp - b.warp).slice(0, 128);
  for (const row of warps) [row.lives, row.waits].forEach((spans) => close(spans, partial ? time : about.cycles));
  const kept = events.length === 0 ? "not kept" : about.keepsStart
    ? `kept up to cycle ${number(time)}` : `kept from cycle ${number(events[0])}`;
  $("warps-note").textContent = partial ? `(${kept}; --report-sm ${sm} keeps more)` : "";
  redraw();
}

function drawWarps() {
  const row = warps.length > 32 ? 6 : 13, height = Math.max(warps.length, 1) * row;
  const context = begin("warps", height);
  const bar = (from, to, y, colour, inset = 0) => {
    if (to <= view.from || from >= view.to) return;
    context.fillStyle = colour;
    const [left, right] = [clampedX(from), clampedX(to)];
    context.fillRect(left, y + inset, Math.max(right - left, 1), row - 1 - 2 * inset);
  };
  warps.forEach(({ warp, lives, waits, issues }, index) => {
    const y = index * row;
    if (row > 10 || index % 4 === 0) label(context, `warp ${warp}`, y + 9);
    for (const { from, to, kernel } of lives) bar(from, to, y, `${kernel?.colour ?? PALETTE[0]}66`);
    for (const { from, to } of waits) bar(from, to, y, BARRIER, Math.floor(row / 3));
    let painted = -Infinity;
    for (const time of issues) {
      if (time + 1 <= painted) continue;
      bar(time, time + 1, y, INK);
      painted = Math.max(toTime(toX(time) + 1), time + 1);
    }
  });
  markViolation(context, height);
}

function draw() {
  drawBlocks();
  drawResources();
  if (courses.length > 0) drawEpochs();
  drawWarps();
}

let frame = 0;
function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function show(from, span) {
  span = Math.min(Math.max(span, 10), whole);
  view.from = Math.min(Math.max(from, 0), whole - span);
  view.to = view.from + span;
  redraw();
}

function zoom(factor, x) {
  const span = Math.max((view.to - view.from) * factor, 10);
  show(toTime(x) - (span * x) / view.width, span);
}

function describeBlockAt({ offsetX, offsetY }) {
  const sm = Math.floor(offsetY / smHeight), time = toTime(offsetX - LEFT);
  const index = Math.floor((offsetY - sm * smHeight) / laneHeight);
  const lane = lanes.find((lane) => lane.sm === sm && lane.lane === index);
  const i = lane && firstEndingAfter(lane, time);
  if (!lane || i === lane.last || starts[i] > time) return "";
  const name = about.kernels[stays.kernel[i]].name;
  return `${name}\nblock ${stays.block[i]} on SM ${sm}, cycles ${number(starts[i])} to ${number(ends[i])}`;
}

let dragged = 0;
for (const canvas of document.querySelectorAll("canvas")) {
  canvas.onpointerdown = () => (dragged = 0);
  canvas.ondblclick = () => show(0, whole);
  canvas.onpointerleave = () => ($("tip").hidden = true);
  canvas.onpointermove = (event) => {
    const text = canvas.id === "blocks" && !event.buttons ? describeBlockAt(event) : "";
    Object.assign($("tip"), { textContent: text, hidden: !text });
    Object.assign($("tip").style, { left: `${event.clientX + 12}px`, top: `${event.clientY + 12}px` });
    if (!event.buttons) return;
    dragged += Math.abs(event.movementX);
    show(toTime(-event.movementX), view.to - view.from);
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 300), event.offsetX - LEFT);
  };
}
$("blocks").onclick = ({ offsetY }) => {
  if (dragged < 4) chooseSm(Math.min(Math.floor(offsetY / smHeight), about.sms - 1));
};
$("sm").onchange = () => chooseSm(Number($("sm").value));
onkeydown = ({ key, ctrlKey }) => {
  const factor = { "+": 0.5, "=": 0.5, "-": 2 }[key];
  if (factor && !ctrlKey) zoom(factor, view.width / 2);
};
onresize = redraw;

function listStalls() {
  const total = (stalls) => Object.values(stalls).reduce((sum, cycles) => sum + cycles, 0);
  const rows = (about.stalls ?? []).filter(([, stalls]) => total(stalls) > 0);
  const reasons = [...new Set(rows.flatMap(([, stalls]) => Object.keys(stalls).filter((r) => stalls[r])))];
  const name = (reason) => reason.replaceAll("_", " ");
  reasons.forEach((reason, index) => addKey($("stall-keys"), name(reason), PALETTE[index % PALETTE.length]));
  for (const [kernel, stalls] of rows.sort((a, b) => total(b[1]) - total(a[1])).slice(0, MOST_KEYS)) {
    const row = element("tr", $("stalls"));
    element("td", row, { textContent: kernel, title: kernel });
    const bar = element("div", element("td", row, { width: "75%" }), { className: "bar" });
    reasons.forEach((reason, index) => {
      const percent = (100 * (stalls[reason] ?? 0)) / total(stalls);
      const part = element("div", bar, { title: `${name(reason)}: ${percent.toFixed(1)}%` });
      Object.assign(part.style, { width: `${percent}%`, background: PALETTE[index % PALETTE.length] });
    });
  }
  $("stall-section").hidden = rows.length === 0;
}

document.title = document.querySelector("h1").textContent = about.title;
$("summary").textContent = about.summary;
$("epoch-section").hidden = courses.length === 0;
$("blocks-note").textContent = about.droppedBlocks > 0
  ? `(the ${about.keepsStart ? "last" : "first"} ${number(about.droppedBlocks)} blocks are left out)` : "";
[...colours].slice(0, MOST_KEYS).forEach(([name, colour]) => addKey($("kernel-keys"), name, colour));
RESOURCES.forEach(([name, colour]) => addKey($("resource-keys"), name, colour));
addKey($("warp-keys"), "issue", INK);
addKey($("warp-keys"), "at a barrier", BARRIER);
for (let sm = 0; sm < about.sms; sm++) element("option", $("sm"), { value: sm, textContent: `SM ${sm}` });
listStalls();
if (about.violation !== null) {
  document.querySelector("section").before($("summary-section"));
  show(about.violation - 160, 200);
}
chooseSm(Math.min(about.violationSm ?? view.sm, about.sms - 1));
