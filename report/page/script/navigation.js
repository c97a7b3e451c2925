// The menu, links to calls, and the browser's history, in which each jump is an entry.
const currentView = () => ({text: search.value, row: rows.indexOf(picked), top: callList.element.scrollTop});

function restore(view) {
  search.value = view.text;
  lookFor(view.text);
  pick(rows[view.row]);
  callList.scrollTo(view.top);
}

// Whether the address names a call or a search.
function follow(hash) {
  const [, what, value] = hash.match(/^#(call(?==\d+$)|find)=(.*)$/) ?? [];
  if (!what || !rows.length) return false;
  search.value = what === "find" ? new URLSearchParams(hash.slice(1)).get("find") : "";
  if (what === "find") filter(search.value);
  else goTo(Number(value));
  return true;
}

function jump(hash) {
  history.replaceState(currentView(), "");
  follow(hash);
  history.pushState(currentView(), "", hash);
}

// All that is typed at one go is one entry.
let isTyping = false;
search.addEventListener("beforeinput", () => {
  if (isTyping) return;
  isTyping = true;
  history.replaceState(currentView(), "");
  history.pushState(currentView(), "");
});
search.addEventListener("input", () => history.replaceState(currentView(), ""));
search.addEventListener("blur", () => isTyping = false);

function bringCallsIntoView() {
  const {top, bottom} = callList.element.getBoundingClientRect();
  if (top < 80 || bottom > innerHeight) document.getElementById("calls").scrollIntoView();
  callList.element.focus({preventScroll: true});
}

addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.hash;
  if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (!hash.includes("=")) return history.replaceState(currentView(), "");
  event.preventDefault();
  jump(hash);
  bringCallsIntoView();
});

function arrive() {
  isTyping = false;
  if (history.state && rows.length) restore(history.state);
  else if (follow(location.hash)) bringCallsIntoView();
}
addEventListener("popstate", arrive);

// "call 15,517" in the prose, unless it is a number from before minimizing.
function linkCalls(element) {
  for (const node of [...element.childNodes].filter((child) => child.nodeType === Node.TEXT_NODE))
    node.replaceWith(...node.data.split(/\b([Cc]all \d+(?:,\d{3})*)\b(?!,\d| of the recording)/).map((piece, i) => {
      const number = Number(piece.slice(5).replaceAll(",", ""));
      return i % 2 && number < facts.calls ? callLink(number, piece) : piece;
    }));
}

// The cause and the evidence may have the call numbers of the recording, which this page does not list.
const isOfRecording = (element) => facts.explains_original &&
    (element.closest("section").firstChild.textContent === "Evidence" || element.previousSibling?.textContent === "Likely cause");
for (const element of rows.length ? document.querySelectorAll("section:not([id]) :is(p, dd, li)") : [])
  if (!isOfRecording(element)) linkCalls(element);
document.querySelector("nav").append(...[...document.querySelectorAll("section:not([hidden])")].map((section) => {
  const title = section.firstChild.textContent;
  section.id ||= title.toLowerCase().replaceAll(" ", "-");
  return make("a", {href: "#" + section.id}, title);
}));
arrive();
