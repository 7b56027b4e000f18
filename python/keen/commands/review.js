// Draws review.html. Text from a report is only ever set as textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { frames, defects } = data;

const CLASS_COLOURS = new Map([
  ["spot", "#d55e00"], ["scratch", "#0072b2"], ["streak", "#009e73"], ["blotch", "#b8860b"], ["colour", "#cc5fa7"],
]);
const GOOD = "#0072b2", BAD = "#d55e00", INK = "#556666";
const LABEL_COLOURS = new Map([["good", GOOD], ["bad", BAD], ["", "#8a94a3"]]);
const BARS = 60, CARDS_AT_A_TIME = 60, MOST_CHANGES = 50, DEFAULT_THRESHOLD = 6.5;

const judged = frames.score.flatMap((score, i) => (score === null ? [] : [i]));
const passed = (i) => frames.verdict[i] === "pass";
const isFlagged = (i, threshold) =>
  data.is_exact ? frames.doomed[i] === 1 || frames.score[i] >= threshold : !passed(i);
const isLabelled = frames.label.some(Boolean);
const part = data.part && Object.assign(new Image(), { src: data.part });
const topScore = judged.reduce((top, i) => Math.max(top, frames.score[i]), Math.max(10, data.threshold)) * 1.2;
const unit = defects.length > 0 && defects.every((defect) => defect.mm) ? "mm" : "px";
const colourOf = (kind) => CLASS_COLOURS.get(kind) ?? INK;
const count = (number) => number.toLocaleString("en");
const short = (number) => String(Number(number.toPrecision(3)));
const percent = (part, whole) => `${whole ? (Math.floor((1e4 * part) / whole) / 100).toFixed(2) : "-"}%`;
const evenly = (low, high) => [0, 1, 2, 3, 4].map((i) => low + ((high - low) * i) / 4);

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

// An axis is {from, to, name}, and may have ticks, a label for each, and a warp of its values.
function chart(id, across, up, sameScale = false) {
  const canvas = byId(id), pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((size) => size * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  const left = 56, top = 18, bottom = canvas.clientHeight - 34;
  const widest = sameScale ? ((bottom - top) * across.to) / up.from : Infinity;
  const right = Math.min(canvas.clientWidth - 24, left + Math.max(widest, 200));
  const placer = ({ from, to, warp = (value) => value }, start, end) => (value) =>
    start + ((end - start) * (warp(value) - warp(from))) / (warp(to) - warp(from) || 1);
  const x = placer(across, left, right), y = placer(up, bottom, top);
  const ticks = (axis) =>
    (axis.ticks ?? evenly(axis.from, axis.to)).map((tick) => [tick, axis.label?.(tick) ?? count(Math.round(tick))]);
  const write = (text, align, ...place) => {
    Object.assign(pen, { fillStyle: INK, textAlign: align, font: "11px sans-serif" }).fillText(text, ...place);
  };
  const box = (colour, ...place) => Object.assign(pen, { fillStyle: colour }).fillRect(...place);
  for (const [tick, text] of ticks(across)) {
    box("#e3e6eb", x(tick), top, 1, bottom - top);
    write(text, "center", x(tick), bottom + 14);
  }
  for (const [tick, text] of ticks(up)) {
    box("#e3e6eb", left, y(tick), right - left, 1);
    write(text, "right", left - 6, y(tick) + 4);
  }
  write(across.name, "center", (left + right) / 2, bottom + 29);
  write(up.name, "left", 0, 9);
  const bar = (colour, from, to, low, high) => box(colour, x(from), y(high), x(to) - x(from) - 1, y(low) - y(high));
  const dot = (colour, at, height, side) => box(colour, x(at) - side / 2, y(height) - side / 2, side, side);
  const line = (colour, points) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: 2 }).beginPath();
    for (const [at, height] of points) pen.lineTo(x(at), y(height));
    pen.stroke();
  };
  const picture = (image) => pen.drawImage(image, left, top, right - left, bottom - top);
  return { x, y, bar, dot, line, picture };
}

function drawYield() {
  const timed = judged.length > 0 && judged.every((i) => frames.time[i] !== null);
  const places = judged.map((i) => (timed ? frames.time[i] : i));
  const from = places.reduce((a, b) => Math.min(a, b), places[0] ?? 0);
  const to = places.reduce((a, b) => Math.max(a, b), from) + (timed ? 1e-3 : 1);
  const bins = Array.from({ length: Math.min(BARS, Math.ceil(judged.length / 4)) }, () => ({ all: 0, good: 0 }));
  judged.forEach((i, n) => {
    const bin = bins[Math.floor(((places[n] - from) / (to - from)) * bins.length)];
    bin.all += 1;
    bin.good += passed(i);
  });
  const clock = (time) => new Date(time * 1000).toISOString().replace("T", " ");
  const across = timed
    ? { from, to, name: `UTC, from ${clock(from).slice(0, 10)}`,
        label: (time) => (to - from > 86400 ? clock(time).slice(5, 13) + "h" : clock(time).slice(11, 19)) }
    : { from, to, name: "frames" };
  const worst = Math.min(99, ...bins.map(({ all, good }) => (all ? (100 * good) / all : 100)));
  const floor = Math.max(0, 100 - 4 * Math.ceil((100 - worst) / 3));
  const { bar } = chart("yield", across, { from: floor, to: 100, name: "% passed" });
  bins.forEach(({ all, good }, n) => {
    const ends = [n, n + 1].map((end) => from + ((to - from) * end) / bins.length);
    if (all) bar("#9cc3de", ...ends, floor, (100 * good) / all), bar(BAD, ...ends, (100 * good) / all, 100);
  });
}

function drawScores(threshold) {
  const edge = (n) => topScore ** (n / BARS);
  const kinds = isLabelled
    ? [...LABEL_COLOURS].filter(([label]) => frames.label.includes(label))
    : [["passed", "#9cc3de"], ["flagged", BAD]];
  const kindOf = (i) => (isLabelled ? frames.label[i] : isFlagged(i, threshold) ? "flagged" : "passed");
  const bins = new Map(kinds.map(([kind]) => [kind, new Array(BARS).fill(0)]));
  for (const i of judged)
    bins.get(kindOf(i))[Math.floor((BARS * Math.log(Math.max(1, frames.score[i]))) / Math.log(topScore))] += 1;
  const most = Math.max(10, ...[...bins.values()].flat());
  const steps = (list, top) => list.filter((tick) => tick <= top);
  const { bar, line } = chart(
    "histogram",
    { from: 1, to: topScore, name: "score", warp: Math.log, ticks: steps([1, 2, 5, 10, 20, 50, 100, 300, 1000], topScore) },
    { from: 0, to: most, name: "frames", warp: Math.log1p, ticks: steps([0, 1, 10, 100, 1e3, 1e4, 1e5, 1e6], most) });
  byId("legend").replaceChildren();
  for (const [kind, colour] of kinds) add(byId("legend"), "span", `■ ${kind || "unlabelled"} `).style.color = colour;
  // The taller bar first, so that both show.
  for (let n = 0; n < BARS; ++n) {
    for (const [kind, colour] of [...kinds].sort(([a], [b]) => bins.get(b)[n] - bins.get(a)[n]))
      bar(colour + "c0", edge(n), edge(n + 1), 0, bins.get(kind)[n]);
  }
  if (data.is_exact) line("black", [[threshold, 0], [threshold, most]]);
}

function listChanges(threshold) {
  const flagged = judged.filter((i) => isFlagged(i, threshold));
  const more = flagged.filter(passed), fewer = judged.filter((i) => !passed(i) && !isFlagged(i, threshold));
  byId("flagged").textContent =
    `threshold=${threshold} flags ${count(flagged.length)} of ${count(judged.length)} frames ` +
    `(${percent(flagged.length, judged.length)}). Newly flagged: ${count(more.length)}. ` +
    `No longer flagged: ${count(fewer.length)}.`;
  byId("changes").replaceChildren();
  for (const i of [...more, ...fewer].sort((a, b) => frames.score[b] - frames.score[a]).slice(0, MOST_CHANGES))
    add(byId("changes"), "li", `${frames.name[i]}: score ${short(frames.score[i])}`);
}

function drawErrors(threshold) {
  const [good, bad] = ["good", "bad"].map((label) => judged.filter((i) => frames.label[i] === label));
  const errorsAt = (limit) =>
    [good.filter((i) => isFlagged(i, limit)).length, bad.filter((i) => !isFlagged(i, limit)).length];
  const shares = ([alarms, misses]) => [(100 * alarms) / good.length, (100 * misses) / bad.length];
  const axis = (name) => ({ from: 0, to: 100, name, warp: Math.sqrt, ticks: [0, 1, 5, 20, 50, 100] });
  const { line, dot } = chart("errors", axis("% of good frames flagged"), axis("% of bad frames missed"));
  const limits = Array.from({ length: 2 * BARS + 1 }, (_, n) => topScore ** (n / (2 * BARS)));
  drawErrors.curve ??= [...limits, data.advice.threshold ?? 1].sort((a, b) => a - b).map(errorsAt).map(shares);
  line(GOOD, drawErrors.curve);
  const [alarms, misses] = errorsAt(threshold);
  dot(BAD, ...shares([alarms, misses]), 9);
  byId("rates").textContent =
    `At ${threshold}: ${count(misses)} of ${count(bad.length)} missed, ` +
    `${count(alarms)} of ${count(good.length)} false alarms.`;
}

// The slider runs over the logarithm, as the histogram does.
function showThreshold() {
  const threshold = Number(Math.exp(byId("threshold").valueAsNumber).toPrecision(6));
  drawScores(threshold);
  if (data.is_exact) listChanges(threshold);
  if (data.advice) drawErrors(threshold);
}

let listed = [];
const hiddenClasses = new Set();

function placeInWords({ x, y }) {
  const [acrossMm, alongMm] = (data.web_lines > 0 && data.pixel_mm) || [];
  return alongMm
    ? `${((y * alongMm) / 1000).toFixed(3)} m, ${Math.round(x * acrossMm)} mm across`
    : `${Math.round(x)}, ${Math.round(y)}`;
}

function addCards() {
  const gallery = byId("gallery"), first = gallery.childElementCount;
  for (const defect of listed.slice(first, first + CARDS_AT_A_TIME)) {
    const card = add(gallery, "figure");
    card.style.color = colourOf(defect.class);
    if (defect.crop) Object.assign(add(card, "img"), { src: defect.crop, alt: "its crop" });
    const [lines, mm] = defect.repeat ?? [];
    add(card, "figcaption", [
      `${defect.class}, ${defect[unit].map(short).join(" × ")} ${unit}`,
      `score ${short(defect.score)}, at ${placeInWords(defect)}`,
      ...(defect.zone ? [`${defect.tolerated ? "tolerated" : "not tolerated"} in ${defect.zone}`] : []),
      ...(lines ? [`repeats every ${mm ? `${mm.toFixed(1)} mm` : `${lines.toFixed(1)} lines`}`] : []),
      frames.name[defect.frame],
    ].join("\n"));
  }
  byId("more").hidden = gallery.childElementCount >= listed.length;
}

// `click` orders the list by the distance from it.
function showDefects(click) {
  const least = byId("least").valueAsNumber, most = byId("most").valueAsNumber;
  listed = defects.filter(
    (defect) => !hiddenClasses.has(defect.class) && !(defect[unit][0] < least) && !(defect[unit][0] > most));
  const web = data.web_lines > 0;
  const [acrossMm, alongMm] = (web && data.pixel_mm) || [];
  const along = alongMm
    ? { from: 0, to: data.web_lines, name: "m along the web", label: (line) => short((line * alongMm) / 1000) }
    : { from: 0, to: data.web_lines, name: "lines along the web" };
  const across = acrossMm
    ? { from: data.width, to: 0, name: "m across the web", label: (column) => short((column * acrossMm) / 1000) }
    : { from: data.width, to: 0, name: "px across the web" };
  const { x, y, dot, picture } = web
    ? chart("map", along, across)
    : chart("map", { from: 0, to: data.width, name: "x, px" }, { from: data.height, to: 0, name: "y, px" }, true);
  if (part?.complete) picture(part);
  const placeOf = (defect) => (web ? [defect.y, defect.x] : [defect.x, defect.y]);
  const side = listed.length > 2000 ? 3 : 6;
  if (part) for (const defect of listed) dot("white", ...placeOf(defect), side + 2);
  for (const defect of listed) dot(colourOf(defect.class) + "c0", ...placeOf(defect), side);
  if (click) {
    const distance = (defect) => Math.hypot(x(placeOf(defect)[0]) - click.offsetX, y(placeOf(defect)[1]) - click.offsetY);
    listed.sort((a, b) => distance(a) - distance(b));
  }
  byId("shown").textContent = `${count(listed.length)} of ${count(defects.length)} defects, ` +
    (click ? "nearest to the click first." : "strongest first. Click the map to see those near a place.");
  byId("gallery").replaceChildren();
  addCards();
}

function tally(items) {
  return items.reduce((counts, item) => counts.set(item, (counts.get(item) ?? 0) + 1), new Map());
}

function start() {
  document.title = byId("title").textContent = `Inspection review: ${data.title}`;
  byId("summary").textContent = `${count(judged.length)} frames judged, ` +
    `${percent(judged.filter(passed).length, judged.length)} passed, ${count(defects.length)} defects.`;
  for (const notice of data.notices) add(byId("notices"), "p", notice);
  byId("verdicts").textContent = [...tally(frames.verdict)].map(([name, n]) => `${name}: ${count(n)}`).join(", ");
  byId("comparison").hidden = !data.advice;
  byId("advice").textContent = data.advice?.text ?? "";
  byId("unit").textContent = unit;
  for (const [kind, n] of tally(defects.map((defect) => defect.class))) {
    const label = add(byId("classes"), "label"), tick = add(label, "input");
    label.style.color = colourOf(kind);
    label.append(` ${kind} (${count(n)})`);
    Object.assign(tick, { type: "checkbox", checked: true, name: kind });
    tick.oninput = () => (tick.checked ? hiddenClasses.delete(kind) : hiddenClasses.add(kind));
  }
  const slider = Object.assign(byId("threshold"), { min: 0, max: Math.log(topScore) });
  slider.value = Math.log(data.advice?.threshold ?? data.threshold ?? DEFAULT_THRESHOLD);
  if (!data.is_exact) slider.style.display = "none";
  if (part) part.onload = () => showDefects();
  slider.oninput = () => {
    slider.value = Math.log(short(Math.exp(slider.valueAsNumber)));
    showThreshold();
  };
  byId("filters").oninput = () => showDefects();
  byId("map").onclick = showDefects;
  byId("more").onclick = addCards;
  window.onresize = () => {
    drawYield();
    showThreshold();
    showDefects();
  };
  window.onresize();
}

start();
