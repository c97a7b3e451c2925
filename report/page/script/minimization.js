// The course of the minimization.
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

if (facts.history.length)
  fill("minimization", make("p", {className: "dim"}, "The size of the smallest failing trace over time, on a logarithmic scale."),
       make("div", {className: "cards"}, sizeCard("Calls", "calls", commas), sizeCard("Source", "source", humanSize), sizeCard("Data", "data", humanSize)));
