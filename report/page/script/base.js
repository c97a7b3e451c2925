// What all parts of the page use. Text from the trace only ever enters the page as text nodes.
"use strict";
const facts = JSON.parse(document.getElementById("facts").textContent);
const rows = JSON.parse(document.getElementById("rows").textContent).map(
    ([number, thread, queue, mark, text, more]) => ({number, thread, queue, mark, text, ...more}));
const lineHeight = 22;
const commas = (number) => number.toLocaleString("en-US");
const colour = (name) => getComputedStyle(document.body).getPropertyValue("--" + name);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const fromHex = (text) => Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));

function humanSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(power ? 2 : 3))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

// The position of the first row with this call number or a higher one, or else the length.
function firstFrom(number, list) {
  let low = 0, high = list.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (list[middle].number < number) low = middle + 1;
    else high = middle;
  }
  return low;
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function fill(id, ...children) {
  const section = document.getElementById(id);
  section.hidden = false;
  section.append(...children);
}

const button = (text, onclick, properties = {}) => make("button", {onclick, ...properties}, text);
// navigation.js follows these two.
const callLink = (number, text = "call " + commas(number)) => make("a", {href: "#call=" + number}, text);
const searchLink = (word, text = word) => make("a", {href: "#find=" + encodeURIComponent(word), draggable: false}, text);

// A canvas that `draw(pen, width)` paints, and paints again when its size or the page's colours change.
function chart(height, draw) {
  const canvas = make("canvas", {className: "chart"});
  canvas.style.height = height + "px";
  canvas.paint = () => {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: "12px system-ui, sans-serif", textBaseline: "middle", fillStyle: colour("dim")});
    draw(pen, canvas.clientWidth);
  };
  new ResizeObserver(canvas.paint).observe(canvas);
  return canvas;
}
matchMedia("(prefers-color-scheme: dark)").addEventListener(
    "change", () => document.querySelectorAll("canvas.chart").forEach((canvas) => canvas.paint()));
