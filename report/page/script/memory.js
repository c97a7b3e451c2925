// Memory as pictures and plots: a launch's before and after, and what the host gave and read back.
function picture(rgb, width) {
  const bytes = fromHex(rgb);
  const canvas = make("canvas", {className: "image", width, height: bytes.length / 3 / width});
  const image = new ImageData(canvas.width, canvas.height);
  image.data.fill(255);
  bytes.forEach((byte, i) => image.data[i + Math.floor(i / 3)] = byte);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// Each bar is [least, greatest], or null where a number is not finite.
function plot(pen, width, bars) {
  const finite = bars.filter(Boolean).flat();
  // Halves, since the range itself may be too large for a number.
  const low = Math.min(0, ...finite) / 2, range = Math.max(0, ...finite) / 2 - low || 1;
  const y = (value) => 58 - (value / 2 - low) / range * 56;
  const step = width / bars.length, good = colour("launch"), bad = colour("bad");
  bars.forEach((bar, i) => {
    const [top, bottom] = bar ? [y(Math.max(0, bar[1])), y(Math.min(0, bar[0]))] : [0, 58];
    pen.fillStyle = bar ? good : bad;
    pen.fillRect(i * step, top, Math.max(1, step - 1), bottom - top + 1);
  });
}

function sideCard(title, side) {
  return make("div", {className: "side"}, make("p", {}, make("b", {}, title + ": "), side.statistics),
              side.rgb ? picture(side.rgb, side.width) : chart(60, (pen, width) => plot(pen, width, side.bars)),
              make("pre", {className: "dim"}, side.values));
}

// What `clrepro inspect` shows of one argument's memory.
function memoryOf(argument) {
  const both = argument.before && argument.after;
  const sides = both && !argument.first_changes.length ? [sideCard("Before and after", argument.after)] :
      [argument.before && sideCard("Before", argument.before), argument.after && sideCard("After", argument.after)];
  return [argument.bad && make("p", {}, make("mark", {className: "guilty"}, argument.bad)),
          make("div", {className: "cards"}, ...sides.filter(Boolean)),
          make("div", {className: "changes"}, [argument.changes, ...argument.first_changes].join("\n"))];
}

function fromHalf(bits) {
  const exponent = bits >> 10 & 31, fraction = bits & 1023;
  const size = exponent === 31 ? (fraction ? NaN : Infinity) : exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  return bits >> 15 ? -size : size;
}

const views = {int: Int32Array, uint: Uint32Array, float: Float32Array, double: Float64Array, half: Uint16Array, long: BigInt64Array,
               ulong: BigUint64Array, short: Int16Array, ushort: Uint16Array, char: Int8Array, uchar: Uint8Array};
function viewOf(bytes, type) {
  const values = [...new views[type](bytes.buffer, 0, Math.floor(bytes.length / views[type].BYTES_PER_ELEMENT))];
  return type === "half" ? values.map(fromHalf) : values;
}

function likeliestType(bytes) {
  if (bytes.length < 4) return "uchar";
  if (viewOf(bytes, "int").every((value) => Math.abs(value) < 1 << 24)) return "int";
  return viewOf(bytes, "float").every((value) => !value || (Math.abs(value) > 1e-9 && Math.abs(value) < 1e12)) ? "float" : "uchar";
}

function previewCard(preview) {
  const card = make("div", {className: "panel"}, make("p", {}, searchLink(preview.object),
      `: ${humanSize(preview.size)} ${preview.read ? "read back" : "given"} by `, callLink(preview.call), " "));
  if (preview.format) {
    card.append(make("p", {className: "dim"}, preview.format), picture(preview.samples, preview.width));
    return card;
  }
  const samples = fromHex(preview.samples), head = fromHex(preview.head);
  const type = make("select", {ariaLabel: "Type"}, ...Object.keys(views).map((name) => make("option", {}, name)));
  type.value = preview.type in views ? preview.type : likeliestType(samples);
  const text = make("pre", {className: "dim"});
  const canvas = chart(60, (pen, width) => {
    plot(pen, width, viewOf(samples, type.value).map(Number).map((value) => Number.isFinite(value) ? [value, value] : null));
    const values = viewOf(head, type.value).map((value) => /float|half/.test(type.value) ? Number(value.toPrecision(6)) : value);
    text.textContent = values.join(" ") + (preview.size > head.length ? " ..." : "");
  });
  type.onchange = canvas.paint;
  card.firstChild.append(type);
  card.append(canvas, text);
  return card;
}

if (facts.previews.length) fill("data", make("div", {className: "cards"}, ...facts.previews.map(previewCard)));
