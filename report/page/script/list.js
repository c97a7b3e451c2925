// A list that holds only the lines in sight, so its length does not matter. A line stays the same element
// for as long as it is there, or text in it could not be selected.
class List {
  constructor(label, drawLine) {
    this.drawLine = drawLine;
    this.drawn = new Map();
    this.count = 0;
    this.extent = make("div", {});
    this.element = make("div", {className: "panel list", tabIndex: 0, role: "listbox", ariaLabel: label, onscroll: () => this.draw()}, this.extent);
  }

  reset(count) {
    this.count = count;
    this.drawn.clear();
    this.extent.replaceChildren();
    this.extent.style.height = count * lineHeight + "px";
    this.scrollTo(0);
  }

  scrollTo(top) {
    this.element.scrollTop = top;
    this.draw();
  }

  centre(position) { this.scrollTo((position - 7) * lineHeight); }

  reveal(position) {
    const top = position * lineHeight;
    this.scrollTo(clamp(this.element.scrollTop, top + lineHeight - this.element.clientHeight, top));
  }

  draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / lineHeight) - 10), end = Math.min(this.count, first + 40);
    for (const [position, line] of this.drawn) {
      const selected = !getSelection().isCollapsed && getSelection().containsNode(line, true);
      if ((position >= first && position < end) || selected) continue;
      line.remove();
      this.drawn.delete(position);
    }
    for (let position = first; position < end; position++) {
      if (this.drawn.has(position)) continue;
      const line = Object.assign(this.drawLine(position), {position});
      line.style.top = position * lineHeight + "px";
      this.extent.insertBefore(line, [...this.extent.children].find((other) => other.position > position) ?? null);
      this.drawn.set(position, line);
    }
  }
}
