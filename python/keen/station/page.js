// Runs page.html. Text from the station is only ever set as textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const STATE_MS = 500, LIVE_MS = 250, SHIFTS_MS = 3000, PATIENCE_MS = 10000;
const LIMITS = ["length", "area", "length-mm", "area-mm2", "count"];
const OFFLINE = "The station does not answer. What shows here is old.";
const count = (number) => number.toLocaleString("en");
const yieldOf = ({ passed, parts }) => (parts ? `${(Math.floor((1e4 * passed) / parts) / 100).toFixed(2)}%` : "-");

let state = null, edited = null;
const taughtPictures = new Map();

function add(parent, tag, text = "", properties = {}) {
  return Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text }, properties);
}

async function ask(path, values = {}, method = "GET") {
  const address = method === "GET" ? `${path}?${new URLSearchParams(values)}` : path;
  const response = await fetch(address, {
    method,
    headers: { Authorization: `Bearer ${encodeURI(sessionStorage.token ?? "")}` },
    body: method === "GET" ? undefined : JSON.stringify(values),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => Promise.reject(new Error(OFFLINE)));
  if (!response.ok) throw new Error(await response.text());
  return path.endsWith(".jpg") ? response.blob() : response.json();
}

// What an operator does. Its failure stays on show until the next.
const action = (work) => async (event) => {
  event.preventDefault();
  byId("notice").textContent = "";
  await work(event).catch((error) => (byId("notice").textContent = error.message));
};

async function repeat(work, pause) {
  for (;;) {
    await work().catch(() => {});
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

async function drawPart(canvas, part) {
  const picture = await createImageBitmap(await ask("part.jpg", { key: part.key }));
  const pen = Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d");
  pen.drawImage(picture, 0, 0);
  const scale = picture.width / part.size[0], line = Math.max(2, picture.width / 150);
  for (const [x, y, width, height, isTolerated] of part.boxes) {
    Object.assign(pen, { strokeStyle: isTolerated ? "#e69f00" : "#ff2020", lineWidth: line });
    pen.strokeRect(x * scale - 2 * line, y * scale - 2 * line, width * scale + 4 * line, height * scale + 4 * line);
  }
}

function taughtAddress(file) {
  if (!taughtPictures.has(file)) taughtPictures.set(file, ask("taught.jpg", { file }).then(URL.createObjectURL));
  return taughtPictures.get(file);
}

function cardOf(part) {
  const card = Object.assign(document.createElement("figure"), { key: part.key });
  const canvas = add(card, "canvas", "", { hidden: !part.has_picture }), taught = add(card, "img", "", { hidden: true });
  add(add(card, "p"), "b", `${part.id}: ${part.outcome}`).after(` ${[part.time, part.job, part.lot].filter(Boolean).join(", ")}`);
  for (const rule of part.rules) add(card, "p", rule);
  if (!part.has_picture) return card;
  // The archive may still be writing it.
  drawPart(canvas, part)
    .catch(() => new Promise((resume) => setTimeout(resume, 2 * STATE_MS)).then(() => drawPart(canvas, part)))
    .catch((error) => add(card, "p", error.message));
  if (part.job === state?.job_name)
    taughtAddress(state.job).then((src) => Object.assign(taught, { src, hidden: false, alt: "the taught part" }), () => {});
  const buttons = [["true", "True reject"], ["false", "False reject"]].map(([mark, text]) =>
    add(card, "button", text, {
      value: mark,
      onclick: action(async () => {
        const wanted = part.mark === mark ? "" : mark;
        await ask("api/mark", { key: part.key, mark: wanted }, "POST");
        showMark((part.mark = wanted));
      }),
    }));
  const showMark = (mark) => buttons.forEach((button) => (button.ariaPressed = button.value === mark));
  showMark(part.mark);
  return card;
}

function showParts(list, parts) {
  const shown = new Map([...list.children].map((card) => [card.key, card]));
  if (parts.length !== shown.size || parts.some((part) => !shown.has(part.key)))
    list.replaceChildren(...parts.map((part) => shown.get(part.key) ?? cardOf(part)));
}

function showLinks(links) {
  byId("links").replaceChildren();
  for (const [text, isUp] of links) add(byId("links"), "span", text, { className: isUp ? "" : "down" });
}

async function showState() {
  const before = state;
  state = await ask("api/state").catch((error) => {
    showLinks([[error.message, false]]);
    throw error;
  });
  document.title = byId("name").textContent = state.name;
  const links = Object.entries(state.stats).filter(([, stats]) => "connected" in stats);
  const lost = state.stats.archive?.lost;
  showLinks([
    [state.mode, state.mode !== "stopped"],
    ...links.map(([name, { connected }]) => [connected ? name : `no ${name}`, connected]),
    ...(lost ? [[`${count(lost)} pictures lost`, false]] : []),
  ]);
  if (before?.job !== state.job || String(before.jobs) !== String(state.jobs)) {
    byId("jobs").replaceChildren(...state.jobs.map((file) => new Option(file, file, false, file === state.job)));
    taughtPictures.clear();
  }
  if (before?.lot !== state.lot) byId("lot").value = state.lot;
  byId("present").textContent = `Judging with ${state.job}${state.lot && `, lot ${state.lot}`}.`;
  if (JSON.stringify(before?.alarms) !== JSON.stringify(state.alarms)) {
    byId("alarms").replaceChildren();
    for (const { time, text } of state.alarms) add(byId("alarms"), "p", `${time} ${text}`);
  }
  const { parts, rejected, lost: unseen } = state.totals;
  byId("yield").textContent = yieldOf(state.totals);
  byId("totals").textContent = `of ${count(parts)} parts; ${count(rejected)} rejected, ${count(unseen)} lost`;
  // A card must not move away under the pointer.
  if (!byId("still").checked && !byId("rejects").matches(":hover")) showParts(byId("rejects"), state.rejects);
}

async function showLive() {
  if (document.hidden) return;
  const old = byId("live").src;
  byId("live").src = URL.createObjectURL(await ask("live.jpg"));
  URL.revokeObjectURL(old);
}

async function showShifts() {
  const shifts = await ask("api/shifts");
  byId("shifts").replaceChildren();
  for (const shift of shifts) {
    const row = add(byId("shifts"), "tr"), counts = [shift.parts, shift.passed, shift.rejected, shift.lost].map(count);
    for (const text of [shift.shift, shift.job, shift.lot, ...counts, yieldOf(shift)]) add(row, "td", text);
  }
}

// `edited.place` is where its picture lies in the frame, in whose pixels the corners are.
function drawZones() {
  const { picture, place: [left, top, width], zones, corners } = edited, canvas = byId("drawing");
  const pen = Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d");
  pen.drawImage(picture, 0, 0);
  const onCanvas = ([x, y]) => [x - left + 0.5, y - top + 0.5].map((value) => (value * picture.width) / width);
  for (const { name, polygon, ignore } of [...zones, { polygon: corners }]) {
    const colour = !name ? "#e69f00" : ignore ? "#888888" : "#1a80ff";
    Object.assign(pen, { strokeStyle: colour, fillStyle: `${colour}40`, lineWidth: 2, font: "14px sans-serif" }).beginPath();
    for (const corner of polygon) pen.lineTo(...onCanvas(corner));
    pen.closePath(), pen.fill(), pen.stroke();
    pen.fillStyle = colour;
    for (const corner of polygon) pen.fillRect(...onCanvas(corner).map((value) => value - 3), 6, 6);
    if (name) pen.fillText(name, ...onCanvas(polygon[0]).map((value, axis) => value + (axis ? 16 : 6)));
  }
}

function listZones() {
  byId("zones").replaceChildren();
  for (const zone of edited.zones) {
    const row = add(byId("zones"), "tr");
    const field = (name, properties, take) =>
      add(add(row, "td"), "input", "", { name, ...properties, oninput: ({ target }) => (take(target), drawZones()) });
    const number = (owner, key) => field(key, { type: "number", step: "any", value: owner[key] ?? "" },
      (input) => (owner[key] = input.value === "" ? undefined : input.valueAsNumber));
    field("name", { value: zone.name }, (input) => (zone.name = input.value));
    field("ignore", { type: "checkbox", checked: zone.ignore }, (input) => (zone.ignore = input.checked || undefined));
    number(zone, "threshold");
    for (const key of LIMITS) number((zone.tolerate ??= {}), key);
    add(add(row, "td"), "button", "Remove", {
      onclick: () => (edited.zones.splice(edited.zones.indexOf(zone), 1), listZones()),
    });
  }
  drawZones();
}

byId("edit").onclick = action(async () => {
  const file = byId("jobs").value, { id, zones, taught, frame } = await ask("api/job", { file });
  const picture = await createImageBitmap(await (taught ? ask("taught.jpg", { file }) : ask("live.jpg")));
  edited = { file, id, zones, picture, place: taught ?? [0, 0, ...frame], corners: [] };
  byId("edited").textContent = file;
  byId("editor").hidden = false;
  listZones();
});
byId("drawing").onclick = ({ offsetX, offsetY, target }) => {
  const [left, top, width, height] = edited.place;
  const corner = [left + (offsetX * width) / target.clientWidth, top + (offsetY * height) / target.clientHeight];
  edited.corners.push(corner.map(Math.floor));
  drawZones();
};
byId("undo").onclick = () => (edited.corners.pop(), drawZones());
byId("add").onclick = action(async () => {
  if (edited.corners.length < 3) throw new Error("Click three corners or more first.");
  edited.zones.push({ name: `zone ${edited.zones.length + 1}`, polygon: edited.corners.splice(0) });
  listZones();
});
byId("save").onclick = action(async () => {
  if (edited.corners.length > 0) throw new Error("Add the zone that is being drawn, or undo its corners.");
  const zones = edited.zones.map(({ tolerate, ...zone }) =>
    JSON.stringify(tolerate) === "{}" ? zone : { ...zone, tolerate });
  await ask("api/zones", { file: edited.file, id: edited.id, zones }, "POST");
  byId("editor").hidden = true;
});
byId("cancel").onclick = () => (byId("editor").hidden = true);
byId("login").onsubmit = action(async () => (sessionStorage.token = byId("token").value.trim()));
byId("choose").onsubmit = action(() => ask("api/job", { file: byId("jobs").value }, "POST"));
byId("label").onsubmit = action(() => ask("api/lot", { lot: byId("lot").value }, "POST"));
byId("search").onsubmit = action(async () => {
  const parts = await ask("api/parts", { id: byId("wanted").value });
  showParts(byId("found"), parts);
  if (parts.length === 0) throw new Error("No part in the log has that id.");
});

repeat(showState, STATE_MS);
repeat(showLive, LIVE_MS);
repeat(showShifts, SHIFTS_MS);
