// Draws what the server fits. No model is computed here.

const COLUMNS = 10, ROWS = 6;
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const $ = (selector) => document.querySelector(selector);
const known = new Set([13, 22, 25, 33, 35, 44]);
let h = []; // of each point, in the picture
let pointed = null; // the point whose h is spelt out

const points = Array.from({ length: COLUMNS * ROWS }, (_, number) => {
  const row = Math.floor(number / COLUMNS), column = number % COLUMNS;
  const point = $("#points").appendChild(document.createElement("button"));
  point.append(document.createElement("i"));
  point.ariaLabel = `Row ${row + 1}, column ${column + 1}`;
  point.tabIndex = number ? -1 : 0; // the grid is one stop for Tab
  point.onclick = () => {
    if (!known.delete(number)) known.add(number);
    refit();
  };
  point.onkeydown = (event) => {
    if (!MOVES[event.key]) return;
    event.preventDefault();
    const [down, right] = MOVES[event.key];
    if (column + right >= 0 && column + right < COLUMNS) points[number + down * COLUMNS + right]?.focus();
  };
  point.onpointerenter = () => showReading(number);
  point.onfocus = () => {
    points.forEach((other) => (other.tabIndex = other === point ? 0 : -1));
    showReading(number);
  };
  return point;
});

// Fits run one at a time, each on the points and sliders as they are when its turn comes.
// So a dragged slider adds one fit, and a click during a search uses what the search chose.
// A button's fit sets the sliders that it chooses, but for any that were moved after the click.
const CHOSEN_BY = { sliders: [], auto: ["rho"], cv: ["rho", "l2"] };
const fits = []; // the first is running

async function refit(choice = "sliders") {
  showPoints();
  if (fits.slice(1).at(-1)?.choice === choice) return;
  fits.push({ choice, sets: new Set(CHOSEN_BY[choice]) });
  if (fits.length > 1) return;
  $("main").ariaBusy = true;
  for (; fits.length; fits.shift()) await fit(fits[0]);
  $("main").ariaBusy = false;
}

async function fit({ choice, sets }) {
  const rho = choice === "sliders" ? $("#rho").valueAsNumber : choice;
  const request = { known: [...known], rho, l2: 10 ** $("#l2").valueAsNumber };
  if (choice === "cv") showStatus("Cross-validating ρ and Λ…", "working");
  // While a slow reply is awaited, the last one's figures must not pass for those of the controls.
  const slow = choice !== "cv" && setTimeout(() => showStatus("Fitting…", "working"), 400);
  const answer = await fetch("fit", { method: "POST", body: JSON.stringify(request) })
    .then((response) => response.json())
    .catch(() => ({ error: "The server has stopped. Run “weakly playground” again." }));
  clearTimeout(slow);
  if (answer.error) {
    showStatus(answer.error, "problem");
    if (!request.known.length) showPicture({ h: [] });
    else if (choice === "sliders") $("#plot").className = "stale"; // it is of other points
    return;
  }
  if (sets.has("rho")) $("#rho").value = answer.rho;
  if (sets.has("l2")) $("#l2").value = Math.log10(answer.l2);
  showSettings();
  showPicture(answer);
  const kept = request.known.filter((number) => h[number] > 0.5).length;
  const found = h.filter((value) => value > 0.5).length - kept, listed = request.known.length;
  showStatus(`h > 0.5 on ${kept} of ${listed} known and ${found} of ${h.length - listed} unlabeled points.`);
}

function showStatus(text, kind = "") {
  Object.assign($("#status"), { textContent: text, className: kind });
}

function showSettings() {
  $("#rho-value").value = $("#rho").ariaValueText = $("#rho").valueAsNumber.toFixed(3);
  $("#l2-value").value = $("#l2").ariaValueText = Number((10 ** $("#l2").valueAsNumber).toPrecision(2));
}

function showPoints() {
  points.forEach((point, number) => {
    point.ariaPressed = known.has(number);
    point.firstChild.className = `dot ${known.has(number) ? "known" : h[number] > 0.5 ? "found" : ""}`;
    point.title = h.length ? `h = ${h[number].toFixed(3)}` : "";
  });
  showReading(pointed);
}

function showReading(number) {
  const point = points[(pointed = number)];
  $("#reading").textContent = point?.title
    ? `${point.ariaLabel}: ${point.title}`
    : "Point at a point, or move among them with the arrow keys, to see its h.";
}

function showPicture({ logits, ...answer }) {
  h = answer.h;
  $("#plot").className = "";
  $("#field").hidden = !logits;
  $("#outline").setAttribute("d", logits ? outline(logits) : "");
  if (logits) paint($("#field"), logits);
  showPoints();
}

// The colours fade into the page at h = 0.5, so one picture suits light and dark.
function paint(canvas, logits) {
  const style = getComputedStyle(canvas);
  const [low, high] = ["--blue", "--orange"].map((name) => style.getPropertyValue(name).trim().split(" "));
  const image = new ImageData(logits[0].length, logits.length);
  logits.flat().forEach((logit, pixel) => {
    const strength = Math.abs(Math.tanh(logit / 2)); // |2h − 1|
    image.data.set([...(logit > 0 ? high : low), 0.65 * 255 * strength], 4 * pixel);
  });
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Marching squares: in each cell, join the places where its edges cross logit 0.
function outline(logits) {
  const step = ROWS / (logits.length - 1);
  let path = "";
  for (let y = 0; y + 1 < logits.length; y++) {
    for (let x = 0; x + 1 < logits[0].length; x++) {
      const corners = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]];
      corners
        .flatMap(([x0, y0], side) => {
          const [x1, y1] = corners[(side + 1) % 4];
          const from = logits[y0][x0], to = logits[y1][x1], along = from / (from - to);
          return from > 0 === to > 0 ? [] : [[x0 + along * (x1 - x0), y0 + along * (y1 - y0)]];
        })
        .forEach((crossing, i) => (path += "ML"[i % 2] + crossing.map((v) => (v * step).toFixed(3))));
    }
  }
  return path;
}

$("#rho").oninput = $("#l2").oninput = ({ target }) => {
  for (const { sets } of fits) sets.delete(target.id);
  showSettings();
  refit();
};
$("#auto").onclick = () => refit("auto");
$("#cv").onclick = () => refit("cv");
$("#clear").onclick = () => {
  known.clear();
  refit();
};
showSettings();
refit();
