// Keeps the page current and shows confirmations in a dialog. Every page works without it.
"use strict";

const EVERY = 2000;
const LONGEST = 20000;
const parse = (text) => new DOMParser().parseFromString(text, "text/html");

function localize(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    const at = new Date(time.dateTime);
    time.title = at.toLocaleString();
    if (time.classList.contains("clock")) {
      const today = at.toDateString() === new Date().toDateString();
      const day = today ? "" : at.toLocaleDateString([], { month: "short", day: "numeric" }) + " ";
      time.textContent = day + at.toLocaleTimeString([], { hourCycle: "h23" });
    }
  }
}

// Changes only what differs, so that scroll, focus, selection and typing stay as they are.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue === fresh.nodeValue) return;
    const grown = fresh.nodeValue.startsWith(old.nodeValue);
    if (grown) old.appendData(fresh.nodeValue.slice(old.nodeValue.length));
    else old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("select") && old === document.activeElement) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const following = old.matches(".log") && old.scrollTop + old.clientHeight >= old.scrollHeight - 4;
  patchChildren(old, fresh);
  if (following) old.scrollTop = old.scrollHeight;
}

function patchChildren(old, fresh) {
  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.id ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) {
    if (!spare.has(keyOf(node))) spare.set(keyOf(node), []);
    spare.get(keyOf(node)).push(node);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const match = spare.get(keyOf(node))?.shift();
    if (match) patch(match, node);
    return match ?? node;
  });
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  let next = old.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

function show(page) {
  const focused = document.activeElement;
  localize(page);
  patch(document.querySelector("main"), page.querySelector("main"));
  document.title = page.title;
  // A row that has moved has lost the focus.
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function keepCurrent(button) {
  let paused = false;
  let heard = new Date();
  const say = (state, text) => {
    button.dataset.state = state;
    if (button.textContent !== text) button.textContent = text;
    document.querySelector("#stale").hidden = state !== "lost";
  };

  async function refresh() {
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
      // It was sent to the sign-in page: the key has been revoked, or the time is up.
      if (reply.redirected) return location.reload();
      const page = parse(await reply.text());
      if (reply.status >= 500 || !page.querySelector("main")) throw new Error(reply.statusText);
      if (paused) return;
      show(page);
      heard = new Date();
      say("live", "Live");
    } catch {
      document.querySelector("#stale time").textContent = heard.toLocaleTimeString();
      say("lost", "No answer");
    }
  }

  async function turn() {
    const began = performance.now();
    if (!paused && !document.hidden) await refresh();
    // A page that is slow to make, or that tells of the past, is asked for less often.
    const pause = document.querySelector("[data-past]") ? LONGEST : 4 * (performance.now() - began);
    setTimeout(turn, Math.min(Math.max(pause, EVERY), LONGEST));
  }

  button.hidden = false;
  button.addEventListener("click", () => {
    paused = !paused;
    button.setAttribute("aria-pressed", paused);
    if (paused) say("paused", "Paused");
    else refresh();
  });
  setTimeout(turn, EVERY);
}

// The dialog is outside <main>, so no update touches it.
async function ask(form, submitter) {
  const dialog = document.querySelector("dialog");
  const body = new URLSearchParams(new FormData(form, submitter));
  const note = (text) => {
    const line = Object.assign(document.createElement("p"), { textContent: text });
    dialog.replaceChildren(line);
  };
  note("Working… Press Escape to stop waiting.");
  if (!dialog.open) dialog.showModal();
  const turn = (ask.latest = Symbol());
  try {
    const reply = await fetch(form.getAttribute("action"), { method: "POST", body });
    const page = parse(await reply.text());
    if (!dialog.open || turn !== ask.latest) return;
    if (reply.redirected) return location.assign(reply.url);
    dialog.replaceChildren(page.querySelector(".sheet"));
    dialog.querySelector("[data-close]").focus();
  } catch {
    if (turn === ask.latest) note("No answer came, so it may or may not have been done. Press Escape.");
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-ask]")) return;
  event.preventDefault();
  ask(event.target, event.submitter);
});

document.addEventListener("click", (event) => {
  const dialog = event.target.closest("[data-close]")?.closest("dialog");
  if (!dialog) return;
  event.preventDefault();
  dialog.close();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});

localize(document);
for (const log of document.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
for (const graph of document.querySelectorAll(".graph")) {
  const box = graph.querySelector("[aria-current]") ?? graph.querySelector(".bad, .warn, .busy");
  const [inner, outer] = [box ?? graph, graph].map((each) => each.getBoundingClientRect());
  if (inner.right > outer.right) graph.scrollLeft = inner.left - outer.left - outer.width / 3;
  if (inner.bottom > outer.bottom) graph.scrollTop = inner.top - outer.top - outer.height / 2;
}
if (document.querySelector("#live")) keepCurrent(document.querySelector("#live"));
