// The list of calls, its search, and the detail of the picked one.
const objectName = "(?:platform|device|context|queue|mem|sampler|program|kernel|event|commands|block|callback)\\d+";
const search = make("input", {type: "search", ariaLabel: "Search", placeholder: "A call's number, a function, a kernel, or an object such as mem7"});
const tally = make("span", {className: "dim", role: "status"});
const detail = make("div", {className: "panel detail", tabIndex: -1, hidden: true});
const threaded = rows.some((row) => row.thread !== rows[0].thread);
const isCall = (row) => row.mark >= 0;
let found = rows, picked;

// The text with a link on each object's name, which lists the calls that touch the object.
function linked(text) {
  return text.split(new RegExp(`("[^"]*"|\`[^\`]*\`|\\b${objectName}\\b)`)).map(
      (piece, i) => i % 2 && !/^["`]/.test(piece) ? searchLink(piece) : piece);
}

function blameOf(row) {
  if (!isCall(row)) return "";
  return row.number === facts.launch ? "guilty launch" : row.number === facts.failed ? facts.failed_as : "";
}

function markPicked(line) {
  line.ariaSelected = line.classList.toggle("picked", found[line.position] === picked);
  if (found[line.position] === picked) callList.element.setAttribute("aria-activedescendant", line.id);
}

const callList = new List("Calls", (position) => {
  const row = found[position], blame = blameOf(row);
  const style = blame ? " guilty" : row.error ? " bad" : isCall(row) ? "" : " dim";
  const line = make("div", {className: "row" + style, id: "row" + position, role: "option", position},
                    make("span", {className: "number"}, isCall(row) ? commas(row.number) : ""),
                    threaded ? make("span", {className: "dim"}, `t${row.thread} `) : "",
                    blame && make("span", {className: "tag"}, blame), ...linked(row.text));
  // The detail has the same links, and Tab goes there.
  for (const link of line.querySelectorAll("a")) link.tabIndex = -1;
  line.onclick = (event) => event.target.closest("a") || pick(row);
  markPicked(line);
  return line;
});

function argumentsOf(row) {
  const inspected = row.number === facts.inspection?.call ? facts.inspection : null;
  if (!inspected && !row.arguments) return [];
  const terms = (inspected?.arguments ?? row.arguments.map(([index, name, value]) => ({index, declaration: facts.declarations[name], value})))
      .map((argument) => {
        const setBy = row.arguments?.find(([index]) => index === argument.index)?.[3];
        return make("div", {className: "argument"}, `${argument.index}  ${argument.declaration} = `, ...linked(argument.value),
                    ...(setBy === undefined ? [] : [make("span", {className: "dim"}, ", set by ", callLink(setBy))]),
                    ...(inspected ? memoryOf(argument) : []));
      });
  const note = inspected ? inspected.note : `For its memory: clrepro inspect trace.cltrace --call ${row.number}`;
  return [make("h3", {}, row.arguments ? "Arguments" : "Memory"), ...terms, make("p", {className: "dim"}, note)];
}

function showDetail(row) {
  const [, head, list, tail] = row.text.match(/^([^(]*)\((.*)\)(.*?)$/) ?? [null, row.text, "", ""];
  const terms = list.split(/(?:^|, )(\w+)=/).slice(1).map((text, i) => i % 2 ? make("dd", {}, ...linked(text)) : make("dt", {}, text));
  detail.replaceChildren(make("b", {}, isCall(row) ? `Call ${commas(row.number)}: ` : "", ...linked(head + tail)), " ",
                         blameOf(row) && make("span", {className: "tag"}, blameOf(row)),
                         row.caller === undefined ? "" : make("div", {}, "Made in " + facts.callers[row.caller]),
                         make("dl", {}, ...terms), ...(isCall(row) ? argumentsOf(row) : []));
}

function pick(row) {
  if (row === picked) return;
  picked = row;
  detail.hidden = !row;
  if (row) showDetail(row);
  callList.element.removeAttribute("aria-activedescendant");
  callList.drawn.forEach(markPicked);
  dispatchEvent(new Event("pick"));
}

function rowOfCall(number) {
  let position = firstFrom(number, rows);
  while (position < rows.length && !isCall(rows[position])) position++;
  return rows[position]?.number === number ? rows[position] : undefined;
}

function testFor(word) {
  if (word === "is:error") return (row) => row.error;
  const isObject = new RegExp(`^${objectName}$`).test(word);
  const pattern = new RegExp(isObject ? `\\b${word}\\b` : word.replace(/[^\w]/g, "\\$&"), "i");
  return (row) => pattern.test(row.text) || (isObject && row.uses?.includes(word)) ||
                  (row.caller !== undefined && pattern.test(facts.callers[row.caller]));
}

function filter(text) {
  const tests = text.toLowerCase().split(" ").filter(Boolean).map(testFor);
  found = tests.length ? rows.filter((row) => tests.every((test) => test(row))) : rows;
  const listed = found.reduce((count, row) => count + isCall(row), 0);
  tally.textContent = `${listed === facts.calls ? "" : commas(listed) + " of "}${commas(facts.calls)} calls`;
  if (!found.includes(picked)) pick(undefined);
  callList.reset(found.length);
  callList.centre(found.indexOf(picked));
}

function goTo(number) {
  const row = rowOfCall(number);
  pick(row);
  filter("");
  if (row) return;
  tally.textContent = number < facts.calls ? `call ${commas(number)} is not on this page; "clrepro dump" lists it` :
                                             `there is no call ${commas(number)}; the last is ${commas(facts.calls - 1)}`;
}

// A bare number that is no call's is text to look for.
function lookFor(text) {
  const [, prefix, digits] = text.trim().match(/^(#|call *#?)?(\d[\d,]*)$/i) ?? [];
  const number = Number(digits?.replaceAll(",", ""));
  if (digits && (prefix || number < facts.calls)) goTo(number);
  else filter(text);
}

function moveInList(event) {
  if (event.key === "Enter" && picked) return detail.focus();
  const step = {ArrowUp: -1, ArrowDown: 1, PageUp: -14, PageDown: 14, Home: -Infinity, End: Infinity}[event.key];
  if (!step || !found.length || event.altKey) return;
  event.preventDefault();
  const position = clamp(found.indexOf(picked) + step, 0, found.length - 1);
  pick(found[position]);
  callList.reveal(position);
}

function showCalls() {
  search.oninput = () => lookFor(search.value);
  search.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    if (!found.includes(picked)) pick(found[0]);
    callList.element.focus();
  };
  callList.element.onkeydown = moveInList;
  const errors = rows.filter((row) => row.error).length;
  const shortcuts = [facts.launch !== null && callLink(facts.launch, "Guilty launch"),
                     facts.failed !== null && facts.failed !== facts.launch && callLink(facts.failed, "Failure"),
                     errors && searchLink("is:error", `${commas(errors)} ${errors === 1 ? "error" : "errors"}`)];
  fill("calls", make("div", {className: "tools"}, search, ...shortcuts.filter(Boolean), tally), callList.element, detail);
  goTo(facts.launch ?? facts.failed ?? 0);
}

if (rows.length) showCalls();
