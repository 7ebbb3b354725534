// What the charts share. Places are percentages and labels are HTML, so a chart fits any screen or paper.
import { fill, html, svg } from "../dom.js";

// A place, from the left and from the bottom, for each value between two ends.
export const scale = (low, high) => (value) => (high > low ? (100 * (value - low)) / (high - low) : 50);

const pathThrough = (points) =>
  `M${points.map(([x, y]) => `${x.toFixed(2)},${(100 - y).toFixed(2)}`).join("L")}`;

export const stroke = (kind, ...lines) => svg("path", { class: kind, d: lines.map(pathThrough).join("") });

export const canvas = (...shapes) =>
  svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, shapes);

// Round values from 0 to at least `top`.
export function roundTicks(top) {
  const power = 10 ** Math.floor(Math.log10(top / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => top <= 4 * size);
  return Array.from({ length: Math.ceil(top / step - 1e-9) + 1 }, (_, count) =>
    Number((count * step).toPrecision(3)),
  );
}

// A label at a place across the chart. The nearer it is to an edge, the more it grows away from that edge. A tick's is centred.
export const labelAt = (kind, x, text, centred = false) =>
  html(`span.${kind}`, { style: `left:${x}%;translate:${centred && x < 97 ? -50 : -x}%` }, text);

// Ticks are pairs of a place and a text.
export function plot({ xTitle, yTitle, xTicks, yTicks, shapes, labels = [] }) {
  const grid = stroke(
    "grid",
    ...yTicks.map(([y]) => [
      [0, y],
      [100, y],
    ]),
  );
  const marks = stroke(
    "marks",
    ...xTicks.map(([x]) => [
      [x, 0],
      [x, -2.5],
    ]),
  );
  return html(
    "div.plot",
    {},
    canvas(grid, marks, shapes),
    html("span.y-title", {}, yTitle),
    html("span.x-title", {}, xTitle),
    yTicks.map(([y, text]) => html("span.y-tick", { style: `bottom:${y}%` }, text)),
    html(
      "div.x-ticks",
      {},
      xTicks.map(([x, text]) => labelAt("x-tick", x, text, true)),
    ),
    labels,
  );
}

// Lets the pointer and the keyboard alike pick one of a plot's points, and shows what `describe` says of it.
export function explorable(chart, { name, points, describe, first, nearInHeight }) {
  const [cursor, readout] = [html("span.cursor"), html("p.readout")];
  let current;
  const pick = (wanted) => {
    current = Math.max(0, Math.min(points.length - 1, wanted));
    Object.assign(cursor.style, { left: `${points[current][0]}%`, bottom: `${points[current][1]}%` });
    fill(readout, describe(current));
    Object.assign(chart, { ariaValueNow: current + 1, ariaValueText: readout.textContent });
  };
  Object.assign(chart, {
    tabIndex: 0,
    role: "slider",
    ariaLabel: name,
    ariaValueMin: 1,
    ariaValueMax: points.length,
  });
  chart.onkeydown = (event) => {
    const far = points.length;
    const steps = {
      ArrowLeft: -1,
      ArrowDown: -1,
      ArrowRight: 1,
      ArrowUp: 1,
      PageDown: -10,
      PageUp: 10,
      Home: -far,
      End: far,
    };
    if (!(event.key in steps) || event.altKey || event.metaKey) return;
    event.preventDefault();
    pick(current + steps[event.key]);
  };
  chart.onpointerdown = chart.onpointermove = ({ clientX, clientY }) => {
    const { left, bottom, width, height } = chart.getBoundingClientRect();
    const distances = points.map(([x, y]) =>
      Math.hypot(
        left + (x * width) / 100 - clientX,
        nearInHeight ? bottom - (y * height) / 100 - clientY : 0,
      ),
    );
    pick(distances.indexOf(Math.min(...distances)));
  };
  chart.append(cursor);
  pick(first);
  return [
    chart,
    readout,
    html("p.note.hint", {}, "Point at the chart, or move through it with the arrow keys."),
  ];
}
