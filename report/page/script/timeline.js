// The commands of each queue in the order of their calls: a lane for each queue, and in it a track for each kind.
const kinds = ["launch", "transfer", "wait"];

class Timeline {
  static left = 70;
  static track = 14;
  static lane = 3 * Timeline.track + 2;

  constructor(commands, queues) {
    this.queues = queues;
    this.tracks = queues.map((queue) => kinds.map((_, i) => commands.filter((row) => row.queue === queue && row.mark === i + 1)));
    this.height = queues.length * Timeline.lane;
    this.from = 0;
    this.span = facts.calls;
    this.tip = make("div", {className: "tip", hidden: true});
    this.range = make("span", {className: "dim", role: "status"});
    this.canvas = Object.assign(chart(this.height, (pen) => this.draw(pen)), {
      tabIndex: 0, role: "application", ariaLabel: "Timeline: + and - zoom, the arrows move, 0 shows all",
      onpointerdown: (event) => this.press(event), onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event), onpointerleave: () => this.leave(), onpointercancel: () => this.leave(),
      onwheel: (event) => this.turn(event), onkeydown: (event) => this.type(event)});
    addEventListener("pick", this.canvas.paint);
  }

  get step() { return (this.canvas.clientWidth - Timeline.left) / this.span; }
  shows(number) { return number !== null && number >= this.from && number < this.from + this.span; }
  xOf(number) { return Timeline.left + (number - this.from) * this.step; }
  markOf(number) { return Math.min(this.xOf(number + 0.45), this.xOf(facts.calls) - 1); }
  numberAt(x) { return this.from + (x - Timeline.left) / this.step; }

  draw(pen) {
    const {left, track, lane} = Timeline, step = this.step;
    const mark = (row, y, tall) => pen.fillRect(this.xOf(row.number), y, Math.max(1, step * 0.9), tall);
    this.tracks.forEach((tracks, i) => tracks.forEach((commands, kind) => {
      pen.fillStyle = colour(kinds[kind]);
      // One mark in each pixel is enough.
      for (let at = firstFrom(this.from, commands); this.shows(commands[at]?.number);
           at = firstFrom(commands[at].number + Math.max(1, 0.5 / step), commands))
        mark(commands[at], i * lane + kind * track + 2, track - 3);
    }));
    for (const [number, name] of [[picked?.number, "text"], [facts.failed, "bad"], [facts.launch, "bad"]]) {
      pen.fillStyle = colour(name);
      if (this.shows(number)) pen.fillRect(this.markOf(number) - 1, 0, 2, this.height);
    }
    pen.fillStyle = colour("line");
    this.queues.forEach((_, i) => pen.fillRect(0, (i + 1) * lane - 1, this.canvas.clientWidth, 1));
    pen.fillStyle = colour("dim");
    this.queues.forEach((queue, i) => pen.fillText(queue ? "queue" + queue : "default", 0, (i + 0.5) * lane, left - 4));
    pen.globalAlpha = 0.3;
    if (this.drag?.to !== undefined) pen.fillRect(this.drag.from, 0, this.drag.to - this.drag.from, this.height);
    this.range.textContent = `calls ${commas(this.from)} to ${commas(this.from + this.span - 1)}`;
  }

  // The command in sight that is nearest to the pointer, of the queue and the kind that it is on. The failure's mark comes first.
  commandAt({offsetX, offsetY}) {
    const marked = [facts.launch, facts.failed].find((number) => this.shows(number) && Math.abs(this.markOf(number) - offsetX) <= 3);
    if (marked !== undefined) return rowOfCall(marked);
    const commands = this.tracks[Math.floor(offsetY / Timeline.lane)]?.[Math.min(2, Math.floor(offsetY % Timeline.lane / Timeline.track))] ?? [];
    const number = this.numberAt(offsetX) - 0.45, next = firstFrom(number, commands);
    const distance = (row) => Math.abs(row.number - number);
    const isNear = (row) => this.shows(row?.number) && (distance(row) - 0.45) * this.step <= 10;
    return [commands[next - 1], commands[next]].filter(isNear).sort((one, other) => distance(one) - distance(other))[0];
  }

  show(from, span) {
    this.span = Math.round(clamp(span, Math.min(10, facts.calls), facts.calls));
    this.from = Math.round(clamp(from, 0, facts.calls - this.span));
    this.tip.hidden = true;
    this.canvas.paint();
  }

  // The call at `anchor` keeps its place. Without one, the picked call comes to the middle if it is in sight.
  zoom(factor, anchor) {
    const span = clamp(this.span * factor, Math.min(10, facts.calls), facts.calls);
    const centre = this.shows(picked?.number) ? picked.number + 0.5 : this.from + this.span / 2;
    this.show(anchor === undefined ? centre - span / 2 : anchor - (anchor - this.from) * span / this.span, span);
  }

  pan(share) { this.show(this.from + Math.sign(share) * Math.max(1, Math.abs(share) * this.span), this.span); }

  press(event) {
    if (event.button !== 0) return;
    this.drag = {from: event.offsetX};
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    if (this.drag && (this.drag.to !== undefined || Math.abs(event.offsetX - this.drag.from) > 5)) {
      this.drag.to = event.offsetX;
      this.tip.hidden = true;
      return this.canvas.paint();
    }
    const row = this.commandAt(event);
    this.tip.hidden = !row;
    if (!row) return;
    this.tip.textContent = `call ${commas(row.number)}: ${row.text.match(/(\w+)\(/)[1]} ${row.text.match(/`[^`]*`|\bmem\d+/)?.[0] ?? ""}`;
    this.tip.style.top = event.offsetY + 28 + "px";
    this.tip.style.left = clamp(event.offsetX, 0, this.canvas.clientWidth - this.tip.offsetWidth) + "px";
  }

  release(event) {
    const drag = this.drag, row = this.commandAt(event);
    this.drag = undefined;
    if (drag?.to !== undefined) this.show(this.numberAt(Math.min(drag.from, drag.to)), Math.abs(drag.to - drag.from) / this.step);
    if (!drag || drag.to !== undefined || !row) return;
    jump("#call=" + row.number);
    detail.scrollIntoView({block: "nearest"});
  }

  leave() {
    this.drag = undefined;
    this.tip.hidden = true;
    this.canvas.paint();
  }

  // The plain wheel is left to the page.
  turn(event) {
    if (event.ctrlKey) this.zoom(event.deltaY < 0 ? 0.8 : 1.25, this.numberAt(event.offsetX));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan((event.deltaX || event.deltaY) / 1000);
    else return;
    event.preventDefault();
  }

  type(event) {
    const action = {"+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2), 0: () => this.show(0, facts.calls),
                    ArrowLeft: () => this.pan(-0.25), ArrowRight: () => this.pan(0.25)}[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}

function key(name, text) {
  const span = make("span", {className: "key"}, text);
  span.style.setProperty("--colour", `var(--${name})`);
  return span;
}

function showTimeline() {
  // Launches and transfers without a queue are on the default stream.
  const hasDefaultStream = rows.some((row) => !row.queue && (row.mark === 1 || row.mark === 2));
  const commands = rows.filter((row) => (row.queue || hasDefaultStream) && row.mark > 0);
  const queues = [...new Set(commands.map((row) => row.queue))];
  if (!queues.length) return;
  const timeline = new Timeline(commands, queues.slice(-24));
  const control = (text, ariaLabel, action) => button(text, action, {ariaLabel, title: ariaLabel});
  fill("timeline",
       make("p", {className: "dim"}, `Commands in the order of their calls${queues.length > 24 ? ", for the last 24 queues" : ""}. `,
            "Click one to find it in the list, and drag to zoom in. ", ...kinds.map((kind) => key(kind, kind)),
            (facts.failed ?? facts.launch) === null ? "" : key("bad", "failure")),
       make("div", {className: "tools"}, control("+", "Zoom in", () => timeline.zoom(0.25)), control("\u2212", "Zoom out", () => timeline.zoom(4)),
            control("\u2190", "Earlier", () => timeline.pan(-0.5)), control("\u2192", "Later", () => timeline.pan(0.5)),
            control("All", "Show all", () => timeline.show(0, facts.calls)), timeline.range),
       make("div", {className: "panel"}, timeline.canvas, timeline.tip));
}

showTimeline();
