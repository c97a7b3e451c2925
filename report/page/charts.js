// The timeline, the previews of data, the course of the minimization, and the menu.
const colour = (name) => getComputedStyle(document.body).getPropertyValue("--" + name);
const charts = [];

// A canvas that `draw(pen, width)` paints again when the window's size or colours change.
function chart(height, draw) {
  const canvas = make("canvas", {className: "chart"});
  canvas.style.height = height + "px";
  charts.push(() => {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: "12px system-ui, sans-serif", textBaseline: "middle", fillStyle: colour("dim")});
    draw(pen, canvas.clientWidth);
  });
  return canvas;
}
const drawCharts = () => charts.forEach((draw) => draw());

function key(name, text) {
  const span = make("span", {className: "key"}, text);
  span.style.setProperty("--colour", `var(--${name})`);
  return span;
}

function humanSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(power ? 2 : 3))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

function showTimeline() {
  const commands = rows.filter((row) => row.queue && row.mark > 0);
  const queues = [...new Set(commands.map((row) => row.queue))].slice(-24);
  if (!queues.length) return;
  const left = 80, lane = 44, height = queues.length * lane;
  const canvas = chart(height + 20, (pen, width) => {
    const step = (width - left - 4) / facts.calls;
    pen.fillText("call 0", left, height + 12);
    queues.forEach((queue, i) => pen.fillText("queue" + queue, 0, (i + 0.5) * lane));
    pen.textAlign = "right";
    pen.fillText("call " + commas(facts.calls - 1), width, height + 12);
    pen.fillStyle = colour("line");
    queues.forEach((_, i) => pen.fillRect(0, (i + 1) * lane - 1, width, 1));
    ["launch", "transfer", "wait"].forEach((name, level) => {
      pen.fillStyle = colour(name);
      for (const row of commands)
        if (row.mark === level + 1 && queues.includes(row.queue))
          pen.fillRect(left + row.number * step, queues.indexOf(row.queue) * lane + 4 + level * 12, Math.max(1, step * 0.9), 10);
    });
    pen.fillStyle = colour("bad");
    if (facts.failed !== null) pen.fillRect(left + (facts.failed + 0.45) * step, 0, 2, height);
  });
  canvas.onclick = (event) => goTo(Math.max(0, Math.floor((event.offsetX - left) / (canvas.clientWidth - left - 4) * facts.calls)));
  fill("timeline", make("p", {className: "dim"}, "Commands in the order of their calls. Click to find one in the list.",
                        key("launch", "launch"), key("transfer", "transfer"), key("wait", "wait"), key("bad", "failure")),
       make("div", {className: "panel"}, canvas));
}

const fromHex = (text) => Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));
const views = {int: Int32Array, uint: Uint32Array, float: Float32Array, short: Int16Array, uchar: Uint8Array};
const viewOf = (bytes, type) => [...new views[type](bytes.buffer, 0, Math.floor(bytes.length / views[type].BYTES_PER_ELEMENT))];

function likeliestType(bytes) {
  if (bytes.length < 4) return "uchar";
  if (viewOf(bytes, "int").every((value) => Math.abs(value) < 1 << 24)) return "int";
  return viewOf(bytes, "float").every((value) => !value || (Math.abs(value) > 1e-9 && Math.abs(value) < 1e12)) ? "float" : "uchar";
}

function plot(pen, width, values) {
  const finite = values.filter(Number.isFinite);
  const low = Math.min(0, ...finite), range = Math.max(0, ...finite) - low || 1;
  const y = (value) => 58 - (value - low) / range * 56;
  pen.fillStyle = colour("launch");
  values.forEach((value, i) => pen.fillRect(i * width / values.length, Math.min(y(value), y(0)), Math.max(1, width / values.length - 1), Math.abs(y(value) - y(0)) + 1));
}

function previewCard(preview) {
  const samples = fromHex(preview.samples), head = fromHex(preview.head);
  const toCalls = (action) => ({href: "#calls", onclick: action});
  const card = make("div", {className: "panel"}, make("p", {},
      make("a", toCalls(() => find(preview.object)), preview.object), `: ${humanSize(preview.size)} ${preview.read ? "read back" : "given"} by `,
      make("a", toCalls(() => goTo(preview.call)), "call " + commas(preview.call)), " "));
  if (preview.format) {
    const canvas = make("canvas", {className: "image", width: preview.width, height: samples.length / 4 / preview.width});
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(samples.buffer), preview.width), 0, 0);
    card.append(make("p", {className: "dim"}, preview.format), canvas);
    return card;
  }
  const type = make("select", {ariaLabel: "Type", onchange: drawCharts}, ...Object.keys(views).map((name) => make("option", {}, name)));
  type.value = likeliestType(samples);
  const text = make("pre", {className: "dim"});
  card.firstChild.append(type);
  card.append(chart(60, (pen, width) => {
    plot(pen, width, viewOf(samples, type.value));
    const values = viewOf(head, type.value).map((value) => type.value === "float" ? Number(value.toPrecision(6)) : value);
    text.textContent = values.join(" ") + (preview.size > head.length ? " ..." : "");
  }), text);
  return card;
}

function sizeCard(title, field, spell) {
  const history = facts.history, last = history.at(-1);
  const top = history.reduce((most, point) => Math.max(most, Math.log1p(point[field])), 1);
  return make("div", {className: "panel"}, make("p", {}, make("b", {}, title), ` ${spell(history[0][field])} \u2192 ${spell(last[field])}`),
      chart(130, (pen, width) => {
        const x = (point) => 1 + point.seconds / (last.seconds || 1) * (width - 8);
        const y = (point) => 110 - Math.log1p(point[field]) / top * 106;
        pen.fillText("0 s", 0, 123);
        pen.textAlign = "right";
        pen.fillText(`${Number(last.seconds.toFixed(1))} s`, width, 123);
        pen.moveTo(1, y(history[0]));
        history.forEach((point, i) => (pen.lineTo(x(point), y(history[Math.max(0, i - 1)])), pen.lineTo(x(point), y(point))));
        pen.lineTo(width, y(last));
        Object.assign(pen, {strokeStyle: colour("launch"), lineWidth: 2, fillStyle: colour("picked")});
        pen.stroke();
        pen.lineTo(width, 112);
        pen.lineTo(1, 112);
        pen.globalCompositeOperation = "destination-over";
        pen.fill();
      }));
}

showTimeline();
if (facts.previews.length) fill("data", make("div", {className: "cards"}, ...facts.previews.map(previewCard)));
if (facts.history.length)
  fill("minimization", make("p", {className: "dim"}, "The size of the smallest failing trace over time, on a logarithmic scale."),
       make("div", {className: "cards"}, sizeCard("Calls", "calls", commas), sizeCard("Source", "source", humanSize), sizeCard("Data", "data", humanSize)));
document.querySelector("nav").append(...[...document.querySelectorAll("section:not([hidden])")].map((section) => {
  const title = section.firstChild.textContent;
  section.id ||= title.toLowerCase().replaceAll(" ", "-");
  return make("a", {href: "#" + section.id}, title);
}));
drawCharts();
addEventListener("resize", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
