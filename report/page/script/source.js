// Source files. Each is in the page whole, so the browser's own search and selection reach all of it.
function showFiles(id, files) {
  const numbers = make("pre", {className: "numbers", ariaHidden: "true"});
  const code = make("pre", {className: "code"});
  const view = make("div", {className: "panel source", tabIndex: 0, role: "region", ariaLabel: "Source text"}, numbers, code);
  const note = make("span", {className: "dim"});
  const remark = make("p", {className: "bad"});
  const choice = make("select", {ariaLabel: "File", hidden: files.length === 1}, ...files.map(({name}) => make("option", {}, name)));

  choice.onchange = () => {
    const file = files[choice.selectedIndex];
    const lines = file.text.replace(/\n$/, "").split("\n");
    const marked = Math.min(lines.length, file.line || file.kernel_line || 0);
    const text = (from, to) => lines.slice(from, to).map((line) => line + "\n").join("");
    view.classList.toggle("long", lines.length > 2000 && !marked);
    numbers.textContent = lines.map((_, i) => i + 1).join("\n");
    code.replaceChildren(text(0, Math.max(0, marked - 1)),
                         marked ? make("mark", {className: file.line ? "guilty" : "picked"}, text(marked - 1, marked)) : "", text(marked));
    note.textContent = [files.length === 1 && file.name, file.options && "built with " + file.options].filter(Boolean).join(", ");
    remark.textContent = file.line ? file.remark : "";
    view.scrollTop = (marked - (file.line ? 11 : 3)) * lineHeight;
  };

  const selectAll = () => getSelection().selectAllChildren(code);
  view.onkeydown = (event) => {
    if (event.key !== "a" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    selectAll();
  };
  // The clipboard's own interface is missing from a page that is served without TLS.
  const copy = button("Copy", () => {
    selectAll();
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => copy.textContent = "Copy", 2000);
  });
  fill(id, make("div", {className: "tools"}, choice, copy, note), view, remark);
  choice.onchange();
}

if (facts.sources.length) showFiles("kernel", facts.sources);
if (facts.program) showFiles("program", [facts.program]);
