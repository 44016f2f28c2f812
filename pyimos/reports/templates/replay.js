"use strict";

const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("replay-data").textContent);
const TEXT_COLOR = "#1c2430", MUTED_COLOR = "#5b6675", GRID_COLOR = "#dde2e8";
const BLUE = "#0072b2";
const GLYPH_PIXELS = 24, TRAIL_STEPS = 80, NOTATION_STEPS = 8;

let life, maxAbsProclivity, positionBounds;
let currentIndex = 0; // into the life's embedded steps, which may have gaps
let timer = null;

/** Return the first index from 0 to `count` for which `predicate` is true. */
function findFirstIndex(count, predicate) {
  let low = 0, high = count;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

const findStepIndex = (step) => findFirstIndex(life.step.length, (i) => life.step[i] >= step);
const findDecisionIndex = (step) =>
  findFirstIndex(life.decisions.length, (i) => life.decisions[i][1] >= step);

/** Clear `canvas` at the device's resolution; return its context and size in CSS pixels. */
function prepareCanvas(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineJoin = context.lineCap = "round";
  return [context, width, height];
}

function tracePath(context, points) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
}

function drawMap() {
  const [context, width, height] = prepareCanvas(getElement("map"));
  const rows = data.maps[life.maps[life.phase[currentIndex]]];
  const [left, bottom, right, top] = rows
    ? [0, 0, rows[0].length - 1, rows.length - 1]
    : positionBounds;
  const cellSize = Math.min(width / (right - left + 1), height / (top - bottom + 1));
  const toPixels = (x, y) => [
    width / 2 + (x - (left + right) / 2) * cellSize,
    height / 2 - (y - (bottom + top) / 2) * cellSize,
  ];
  const [x0, y0] = toPixels(left - 0.5, top + 0.5);
  context.fillStyle = "#f4f6f8";
  context.fillRect(x0, y0, (right - left + 1) * cellSize, (top - bottom + 1) * cellSize);
  context.beginPath();
  (rows ?? []).forEach((row, y) => {
    for (const wall of row.matchAll(/#+/g)) {
      const wallWidth = wall[0].length * cellSize;
      context.rect(x0 + wall.index * cellSize, y0 + y * cellSize, wallWidth, cellSize);
    }
  });
  context.fillStyle = "#8894a3";
  context.fill();

  const hasPosition = (i) => life.x[i] !== null && life.y[i] !== null;
  const markerSize = Math.max(cellSize, 16);
  context.strokeStyle = BLUE;
  context.lineWidth = 3;
  for (let i = currentIndex; i > Math.max(0, currentIndex - TRAIL_STEPS); i--) {
    if (life.step[i] - life.step[i - 1] > 1 || life.phase[i] !== life.phase[i - 1]) break;
    if (!hasPosition(i) || !hasPosition(i - 1)) break;
    if (life.x[i] === life.x[i - 1] && life.y[i] === life.y[i - 1]) continue;
    context.globalAlpha = 0.7 * (1 - (currentIndex - i) / TRAIL_STEPS);
    tracePath(context, [toPixels(life.x[i - 1], life.y[i - 1]), toPixels(life.x[i], life.y[i])]);
    context.stroke();
  }
  context.globalAlpha = 1;
  if (life.target_x?.[currentIndex] != null && life.target_y?.[currentIndex] != null) {
    context.beginPath();
    const center = toPixels(life.target_x[currentIndex], life.target_y[currentIndex]);
    context.arc(...center, 0.25 * markerSize, 0, 2 * Math.PI);
    context.fillStyle = "#e69f00";
    context.fill();
  }
  if (!hasPosition(currentIndex)) return;
  const heading = life.heading?.[currentIndex];
  const agentPolygon = heading == null
    ? [[0, -0.3], [0.3, 0], [0, 0.3], [-0.3, 0]]
    : [[0, -0.4], [0.28, 0.3], [0, 0.15], [-0.28, 0.3]];
  context.translate(...toPixels(life.x[currentIndex], life.y[currentIndex]));
  context.rotate(((heading ?? 0) * Math.PI) / 180);
  tracePath(context, agentPolygon.map(([x, y]) => [x * markerSize, y * markerSize]));
  context.fillStyle = TEXT_COLOR;
  context.fill();
}

const getCursorX = () => Math.round(0.7 * getElement("band").clientWidth);

function drawBand() {
  const [context, width, height] = prepareCanvas(getElement("band"));
  const currentStep = life.step[currentIndex], glyphY = 42, baselineY = 94;
  const stepToX = (step) => getCursorX() + (step - currentStep) * GLYPH_PIXELS;
  const firstStep = currentStep - Math.ceil(getCursorX() / GLYPH_PIXELS);
  context.fillStyle = "#dcedf7";
  context.fillRect(getCursorX() - GLYPH_PIXELS / 2, 0, GLYPH_PIXELS, height - 20);
  context.fillStyle = GRID_COLOR;
  context.fillRect(0, baselineY, width, 1);
  context.font = "12px system-ui, sans-serif";
  context.textAlign = "center";
  for (let i = findStepIndex(firstStep); i < life.step.length; i++) {
    if (stepToX(life.step[i] - 1) >= width) break;
    const x = stepToX(life.step[i]), proclivity = life.proclivity[i];
    context.globalAlpha = i > currentIndex ? 0.35 : 1;
    context.strokeStyle = TEXT_COLOR;
    for (const [points, fill] of data.interactions[life.interaction[i]].polygons) {
      const scaleVertex = ([dx, dy]) => [x + dx * GLYPH_PIXELS, glyphY - dy * GLYPH_PIXELS];
      tracePath(context, points.map(scaleVertex));
      context.closePath();
      context.fillStyle = fill;
      context.fill();
      context.stroke();
    }
    context.fillStyle = proclivity > 0 ? "#009e73" : "#d55e00";
    const barHeight = (-proclivity / maxAbsProclivity) * GLYPH_PIXELS;
    context.fillRect(x - 0.3 * GLYPH_PIXELS, baselineY, 0.6 * GLYPH_PIXELS, barHeight);
    context.fillStyle = MUTED_COLOR;
    const hasTickLabel = life.step[i] % 5 === 0 && x > GLYPH_PIXELS && x < width - GLYPH_PIXELS;
    if (hasTickLabel) context.fillText(life.step[i].toLocaleString("en"), x, height - 4);
  }
  for (let i = findDecisionIndex(firstStep); i < life.decisions.length; i++) {
    const [start, end, intention, hasFailed] = life.decisions[i];
    if (stepToX(start - 1) > width) break;
    if (data.intentions[intention].length < 2) continue;
    const left = stepToX(start - 0.38), right = stepToX(end + 0.38);
    context.globalAlpha = start > currentStep ? 0.35 : 1;
    context.strokeStyle = hasFailed ? "#d62728" : MUTED_COLOR;
    tracePath(context, [[left, 15], [left, 7], [right, 7], [right, 15]]);
    context.stroke();
  }
}

function createSpan(text, className) {
  return Object.assign(document.createElement("span"), { textContent: text, className });
}

function createIntentionNodes(currentStep) {
  const [start, , intention, , length] =
    life.decisions[findDecisionIndex(currentStep)] ?? [Infinity];
  if (start > currentStep) return [createSpan("no expectation", "note")];
  const codes = data.intentions[intention], currentOffset = currentStep - start;
  const nodes = codes.flatMap((code, offset) => [
    createSpan(data.interactions[code].label, `label chip${offset === currentOffset ? " current" : ""}`),
    " ",
  ]);
  if (length > codes.length) nodes.push(createSpan(`… and ${length - codes.length} more `, "note"));
  // An interaction without a notation has no expected outcome.
  if (data.interactions[codes[currentOffset]]?.notation) {
    const isAsIntended = codes[currentOffset] === life.interaction[currentIndex];
    nodes.push(createSpan(isAsIntended ? "as intended" : "failed at this step", "note verdict"));
  }
  return nodes;
}

function updateStepDetails() {
  const currentStep = life.step[currentIndex];
  getElement("enacted").textContent = data.interactions[life.interaction[currentIndex]].label;
  getElement("proclivity").textContent = `proclivity ${life.proclivity[currentIndex]}`;
  getElement("intended").replaceChildren(...createIntentionNodes(currentStep));
  const firstIndex = Math.max(0, currentIndex + 1 - NOTATION_STEPS);
  const notationNodes = life.interaction.slice(firstIndex, currentIndex + 1).flatMap((code, i) => [
    createSpan(life.step[firstIndex + i] + data.interactions[code].notation, ""),
    " ",
  ]);
  getElement("notation").replaceChildren(...notationNodes);
  for (const frame of document.querySelectorAll("#learning .frame")) {
    const x = Math.min(100, (100 * currentStep) / frame.dataset.lastStep);
    frame.querySelector(".cursor").setAttribute("d", `M${x} 0V100`);
  }
}

function showIndex(index) {
  currentIndex = Math.max(0, Math.min(life.step.length - 1, index));
  getElement("slider").value = currentIndex;
  getElement("step").value = life.step[currentIndex];
  getElement("slider").setAttribute("aria-valuetext", `step ${life.step[currentIndex]}`);
  if (!getElement("map").hidden) drawMap();
  drawBand();
  updateStepDetails();
  getElement("permalink").href = formatFragment();
}

function formatFragment() {
  const lifeIndex = data.lives.indexOf(life);
  return `#${lifeIndex ? `life=${lifeIndex + 1}&` : ""}step=${life.step[currentIndex]}`;
}

/** Put the current step in the address. Browsers limit the rate of this, so not while playing. */
const updateAddress = () => history.replaceState(null, "", formatFragment());

function showFragment() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (!fragment.has("step")) return;
  const lifeIndex = Number(fragment.get("life") ?? 1) - 1;
  selectLife(lifeIndex in data.lives ? lifeIndex : 0);
  goToStep(Number(fragment.get("step")) || 0);
  getElement("replay").scrollIntoView();
}

function selectLife(lifeIndex) {
  life = data.lives[lifeIndex];
  getElement("life").selectedIndex = lifeIndex;
  getElement("slider").max = life.step.length - 1;
  getElement("map").hidden = !(life.x && life.y);
  for (const row of document.querySelectorAll(".intention-row")) {
    row.hidden = !life.decisions.length;
  }
  getElement("truncation").textContent = life.step.length === life.length ? "" :
    `The page contains ${life.step.length.toLocaleString("en")} of this life's ` +
    `${life.length.toLocaleString("en")} steps: its start, its end and the evidence.`;
  maxAbsProclivity =
    life.proclivity.reduce((maximum, value) => Math.max(maximum, Math.abs(value)), 0) || 1;
  const [xs, ys] = [life.x, life.y].map((values) => (values ?? []).filter((x) => x !== null));
  positionBounds = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

function setPlaying(isPlaying) {
  clearInterval(timer);
  timer = null;
  getElement("play").textContent = isPlaying ? "Pause" : "Play";
  if (!isPlaying) return;
  if (currentIndex === life.step.length - 1) showIndex(0);
  const speed = Number(getElement("speed").value), stride = Math.ceil(speed / 25);
  timer = setInterval(() => {
    showIndex(currentIndex + stride);
    if (currentIndex === life.step.length - 1) setPlaying(false);
  }, (1000 * stride) / speed);
}

function goToStep(step) {
  setPlaying(false);
  showIndex(findStepIndex(step));
  updateAddress();
}

getElement("play").onclick = () => {
  setPlaying(timer === null);
  updateAddress();
};
getElement("slider").onchange = updateAddress;
getElement("speed").onchange = () => setPlaying(timer !== null);
getElement("slider").oninput = (event) => showIndex(Number(event.target.value));
getElement("step").onchange = (event) => goToStep(Number(event.target.value));
getElement("step").onfocus = () => setPlaying(false);
getElement("band").onclick = (event) =>
  goToStep(life.step[currentIndex] + Math.round((event.offsetX - getCursorX()) / GLYPH_PIXELS));
getElement("life").onchange = (event) => {
  const step = life.step[currentIndex];
  selectLife(event.target.selectedIndex);
  showIndex(findStepIndex(step));
  updateAddress();
};
for (const link of document.querySelectorAll("a[data-step], #permalink")) {
  // The event hashchange is asynchronous, and is not sent if the fragment stays the same.
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.hash);
    showFragment();
  };
}
addEventListener("hashchange", showFragment);
addEventListener("resize", () => showIndex(currentIndex));

selectLife(0);
showIndex(0);
showFragment();
