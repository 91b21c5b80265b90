// Draws what the server fits. No model is computed here.

const COLUMNS = 10, ROWS = 6;
const LOW = [140, 180, 222], MIDDLE = [250, 248, 244], HIGH = [243, 156, 84];
const $ = (selector) => document.querySelector(selector);
const known = new Set([13, 22, 25, 33, 35, 44]);

const points = Array.from({ length: COLUMNS * ROWS }, (_, number) => {
  const point = $("#points").appendChild(document.createElement("button"));
  point.append(document.createElement("i"));
  point.ariaLabel = `Row ${Math.floor(number / COLUMNS) + 1}, column ${(number % COLUMNS) + 1}`;
  point.onclick = () => {
    if (!known.delete(number)) known.add(number);
    refit();
  };
  return point;
});

// One request at a time: a dragged slider replaces the waiting one instead of queueing up.
let waiting = null, busy = false;

async function refit(rho = $("#rho").valueAsNumber) {
  waiting = { known: [...known], rho, l2: 10 ** $("#l2").valueAsNumber };
  showSettings(waiting.l2);
  if (busy) return;
  $("main").ariaBusy = busy = true;
  while (waiting) {
    const request = waiting;
    waiting = null;
    const fit = await fetch("fit", { method: "POST", body: JSON.stringify(request) })
      .then((response) => response.json())
      .catch(() => ({ error: "The server has stopped. Run “weakly playground” again." }));
    if (!waiting && !fit.error) {
      $("#rho").value = fit.rho;
      $("#l2").value = Math.log10(fit.l2);
      showSettings(fit.l2);
    }
    show(fit);
  }
  $("main").ariaBusy = busy = false;
}

function showSettings(l2) {
  $("#rho-value").value = $("#rho").ariaValueText = $("#rho").valueAsNumber.toFixed(3);
  $("#l2-value").value = $("#l2").ariaValueText = Number(l2.toPrecision(2));
}

function show({ h = [], logits, error }) {
  points.forEach((point, number) => {
    point.ariaPressed = known.has(number);
    point.firstChild.className = `dot ${known.has(number) ? "known" : h[number] > 0.5 ? "found" : ""}`;
    point.title = error ? "" : `h = ${h[number].toFixed(3)}`;
  });
  const kept = [...known].filter((number) => h[number] > 0.5).length;
  const found = h.filter((value) => value > 0.5).length - kept;
  $("#status").classList.toggle("problem", Boolean(error));
  $("#status").textContent = error ??
    `h > 0.5 on ${kept} of ${known.size} known and ${found} of ${points.length - known.size} unlabeled points.`;
  $("#field").hidden = Boolean(error);
  $("#outline").setAttribute("d", error ? "" : outline(logits));
  if (!error) paint($("#field"), logits);
}

function paint(canvas, logits) {
  const image = new ImageData(logits[0].length, logits.length);
  logits.flat().forEach((logit, pixel) => {
    const strength = Math.abs(Math.tanh(logit / 2)); // |2h − 1|
    const colour = (logit > 0 ? HIGH : LOW).map((end, i) => MIDDLE[i] + strength * (end - MIDDLE[i]));
    image.data.set([...colour, 255], 4 * pixel);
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

$("#rho").oninput = $("#l2").oninput = () => refit();
$("#auto").onclick = () => refit("auto");
$("#cv").onclick = () => refit("cv");
$("#clear").onclick = () => {
  known.clear();
  refit();
};
refit();
