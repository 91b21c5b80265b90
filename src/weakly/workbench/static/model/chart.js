// The score of each fit, with its interval.

import { svg } from "../dom.js";
import { count, interval, percent } from "../wording.js";

const WIDTH = 620, HEIGHT = 230, LEFT = 44, TOP = 10, BOTTOM = 40, MOST_NAMED = 7;

// Each of the fits has a `value` and an `interval`.
export function historyChart(history) {
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...history.map((fit) => fit.interval[0]))) / 5);
  const y = (share) => TOP + ((1 - share) / (1 - floor)) * (HEIGHT - TOP - BOTTOM);
  const x = (at) => LEFT + ((at + 0.5) / history.length) * (WIDTH - LEFT);
  const step = floor >= 0.6 ? 0.1 : 0.2, every = Math.ceil(history.length / MOST_NAMED);
  const levels = Array.from({ length: Math.round((1 - floor) / step) + 1 }, (_, at) => floor + at * step);
  const told = (fit) =>
    `${count(fit.rules, "rule")}, ${count(fit.labels, "label")}: ${percent(fit.value)} (${interval(fit.interval)}) of ${count(fit.rows, "row")}`;
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "chart", role: "img", "aria-label": history.map(told).join("; ") },
    levels.map((level) => [
      svg("line", { x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level), class: "level" }),
      svg("text", { x: LEFT - 6, y: y(level) + 4, "text-anchor": "end" }, `${Math.round(100 * level)}%`),
    ]),
    svg("polyline", { points: history.map((fit, at) => `${x(at)},${y(fit.value)}`).join(" ") }),
    history.map((fit, at) => svg("g", {},
      svg("title", {}, told(fit)),
      svg("line", { x1: x(at), x2: x(at), y1: y(fit.interval[0]), y2: y(fit.interval[1]), class: "interval" }),
      svg("circle", { cx: x(at), cy: y(fit.value), r: 4 }),
      (history.length - 1 - at) % every === 0 && [count(fit.rules, "rule"), count(fit.labels, "label")].map((text, line) =>
        svg("text", { x: x(at), y: HEIGHT - 20 + 14 * line, "text-anchor": "middle" }, text)),
    )),
  );
}
