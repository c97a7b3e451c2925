// The kernel source and the list of calls. Text from the trace only ever enters the page as text nodes.
"use strict";
const facts = JSON.parse(document.getElementById("facts").textContent);
const rows = JSON.parse(document.getElementById("rows").textContent).map(
    ([number, thread, queue, mark, text]) => ({number, thread, queue, mark, text}));
const commas = (number) => number.toLocaleString("en-US");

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

// Draws only the lines in sight, so its length does not matter.
class List {
  static lineHeight = 22;
  constructor(drawLine) {
    this.drawLine = drawLine;
    this.lines = make("div", {className: "rows"});
    this.extent = make("div", {}, this.lines);
    this.element = make("div", {className: "panel list", tabIndex: 0, onscroll: () => this.draw()}, this.extent);
  }
  show(count, position = 0) {
    this.count = count;
    this.extent.style.height = count * List.lineHeight + "px";
    this.element.scrollTop = (position - 10) * List.lineHeight;
    this.draw();
  }
  draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / List.lineHeight) - 10);
    const length = Math.max(0, Math.min(45, this.count - first));
    this.lines.style.top = first * List.lineHeight + "px";
    this.lines.replaceChildren(...Array.from({length}, (_, i) => this.drawLine(first + i)));
  }
}

function line(number, style, ...children) {
  return make("div", {className: "row " + style}, make("span", {className: "number"}, number), ...children);
}

function showSources() {
  let file, lines;
  const list = new List((i) => line(i + 1, i + 1 === file.line ? "guilty" : "", lines[i]));
  const options = make("span", {className: "dim"});
  const remark = make("p", {className: "bad"});
  const choice = make("select", {ariaLabel: "File"}, ...facts.sources.map(({name}) => make("option", {}, name)));
  choice.onchange = () => {
    file = facts.sources[choice.selectedIndex];
    lines = file.text.replace(/\n$/, "").split("\n");
    options.textContent = file.options && "built with " + file.options;
    remark.textContent = file.line ? file.remark : "";
    list.show(lines.length, file.line);
  };
  fill("kernel", make("div", {className: "tools"}, choice, options), list.element, remark);
  choice.onchange();
}

const objectName = "(?:platform|device|context|queue|mem|sampler|program|kernel|event|commands|block|callback)\\d+";
const search = make("input", {type: "search", ariaLabel: "Search", placeholder: "Search for a function, a kernel, an object such as mem7, or #number"});
const tally = make("span", {className: "dim"});
const detail = make("div", {className: "panel detail", hidden: true});
const threaded = rows.some((row) => row.thread !== rows[0].thread);
let found = rows, picked;

// The text with a link on each object's name, which lists the calls that touch the object.
function linked(text) {
  return text.split(new RegExp(`("[^"]*"|\`[^\`]*\`|\\b${objectName}\\b)`)).map((piece, i) =>
      i % 2 && !/^["`]/.test(piece) ? make("a", {onclick: (event) => (event.stopPropagation(), find(piece))}, piece) : piece);
}

const isGuilty = (row) => row.mark >= 0 && (row.number === facts.failed || row.number === facts.launch);
const callList = new List((i) => {
  const row = found[i];
  const style = (row === picked ? "picked " : "") + (isGuilty(row) ? "guilty" : "") + (row.mark < 0 ? "dim" : "");
  const thread = threaded ? make("span", {className: "dim"}, `t${row.thread} `) : "";
  return Object.assign(line(row.mark < 0 ? "" : commas(row.number), style, thread, ...linked(row.text)), {onclick: () => pick(row)});
});

function pick(row) {
  picked = row;
  const [, head, list, tail] = row.text.match(/^([^(]*)\((.*)\)(.*?)$/) ?? [null, row.text, "", ""];
  const terms = list.split(/(?:^|, )(\w+)=/).slice(1).map((text, i) => i % 2 ? make("dd", {}, ...linked(text)) : make("dt", {}, text));
  detail.replaceChildren(make("b", {}, row.mark < 0 ? "" : `Call ${commas(row.number)}: `, ...linked(head + tail)), make("dl", {}, ...terms));
  detail.hidden = false;
  callList.draw();
}

// The position of the first call in `list` with this number or a higher one.
function positionOf(number, list) {
  const position = list.findIndex((row) => row.number >= number && row.mark >= 0);
  return position < 0 ? list.length - 1 : position;
}

function find(text) {
  search.value = text;
  const wanted = text.trim().match(/^#([\d,]+)$/);
  const tests = (wanted ? [] : text.split(" ").filter(Boolean)).map((word) => new RegExp(
      new RegExp(`^${objectName}$`).test(word) ? `\\b${word}\\b` : word.replace(/[^\w]/g, "\\$&"), "i"));
  found = tests.length ? rows.filter((row) => tests.every((test) => test.test(row.text))) : rows;
  const listed = found.reduce((count, row) => count + (row.mark >= 0), 0);
  tally.textContent = `${listed === facts.calls ? "" : commas(listed) + " of "}${commas(facts.calls)} calls`;
  const position = wanted ? positionOf(Number(wanted[1].replaceAll(",", "")), found) : Math.max(0, tests.length ? 0 : found.indexOf(picked));
  callList.show(found.length, position);
  if (wanted) pick(found[position]);
}

function goTo(number) {
  find("#" + number);
  search.value = "";
}

function showCalls() {
  search.oninput = () => find(search.value);
  const button = facts.failed === null ? "" : make("button", {onclick: () => goTo(facts.failed)}, "Go to the failure");
  fill("calls", make("div", {className: "tools"}, search, button, tally), callList.element, detail);
  goTo(facts.launch ?? facts.failed ?? 0);
}

if (facts.sources.length) showSources();
if (rows.length) showCalls();
