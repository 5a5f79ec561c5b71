// The server renders every page and holds every choice. This sends each change, and shows the answer in place.

const POLL_MS = 500;
const TYPING_MS = 500;
const TYPED = "textarea, input:not([type]), input[type=number]";
const tabs = new BroadcastChannel("fairtwin"); // Each tells the others when it has changed something.
let queue = Promise.resolve(); // Requests go one at a time, in the order of the user's actions.
let pending = 0;
let polling, typing;

function send(url, body) {
  clearTimeout(polling);
  pending++;
  if (body) document.body.classList.add("waiting");
  queue = queue.then(async () => {
    try {
      const response = await fetch(url, body && { method: "POST", body });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("page");
      if (body) tabs.postMessage("");
      // A later change has outdated this answer, unless the user asked to go on.
      if ((pending > 1 || typing) && !body?.has("next")) return;
      if (!fresh || (response.ok && new URL(response.url).pathname !== location.pathname)) {
        await leave(response.url, body);
      } else {
        show(fresh, body?.has("next"));
      }
    } catch {
      document.getElementById("offline").hidden = false;
    } finally {
      if (!--pending && !typing) document.body.classList.remove("waiting");
      if (behind) refresh();
    }
  });
}

let leaving = false;
let behind = false; // News came while an answer was on its way, which may not have it.

function refresh() {
  behind = pending > 0;
  if (!pending && !typing && !leaving && document.getElementById("save")) send(location.href);
}

function leave(url, isNewEntry) {
  location[isNewEntry ? "assign" : "replace"](url);
  return new Promise((resolve) => addEventListener("pageshow", resolve));
}

function show(fresh, toProblem) {
  const focused = document.activeElement;
  const near = focused.closest(".question, tbody, #choices")?.id;
  update(document.getElementById("page"), fresh);
  if (!focused.isConnected) { // It has moved, or it was a button that did away with its own problem.
    const control = document.getElementById(near)?.querySelector("select, input, summary");
    (document.getElementById(focused.id) ?? control)?.focus();
  }
  settle(toProblem);
}

function settle(toProblem) {
  const problem = toProblem && document.querySelector("#page .problem");
  if (problem) {
    problem.focus({ preventScroll: true });
    problem.scrollIntoView({ block: "center" });
  }
  if ("busy" in document.getElementById("page").dataset) polling = setTimeout(refresh, POLL_MS);
}

// Make `old` like `fresh`, keeping the nodes that are in both, and so the focus and what is unfolded.
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.name !== fresh.name) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.data !== fresh.data && (old.data = fresh.data));
  const { value, checked } = fresh;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "style") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const olds = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const at = child.id ? olds.findIndex(({ id }) => id === child.id) : olds[0] && !olds[0].id ? 0 : -1;
    olds.splice(0, at).forEach((skipped) => skipped.remove());
    if (at < 0) old.insertBefore(child, olds[0] ?? null);
    else update(olds.shift(), child);
  }
  olds.forEach((child) => child.remove());
  if (old.matches("[type=checkbox], [type=radio]")) old.checked = checked;
  else if (old.matches("select, [type=range]") || (old.matches(TYPED) && (old !== document.activeElement || old !== typedIn))) old.value = value;
}

// Only what the user has touched is sent, so a page that is behind cannot undo another's changes.
const changes = new URLSearchParams();
let typedIn;

function store(form, name, value) {
  typing = clearTimeout(typing);
  if (name) changes.set(name, value);
  send(form.getAttribute("action") ?? location.href, taken(form));
}

function taken(form) {
  const body = new URLSearchParams([["page-job", form.dataset.live], ...changes]);
  for (const name of [...changes.keys()]) changes.delete(name);
  return body;
}

const refuses = (control) => control?.dataset.confirm && !confirm(control.dataset.confirm);

function complain(beside, text) {
  beside.parentElement.querySelector(".problem")?.remove();
  const message = Object.assign(document.createElement("p"), { className: "problem", role: "alert", textContent: text });
  beside.parentElement.append(message);
}

function upload(input) {
  if (!input.files.length) return;
  if (input.files[0].size > input.dataset.most) {
    input.value = "";
    return complain(input.parentElement, input.dataset.tooLarge);
  }
  if (refuses(input)) return void (input.value = "");
  for (const other of document.querySelectorAll("[type=file]")) other.disabled = other !== input;
  leaving = true;
  document.body.classList.add("waiting");
  queue.then(() => input.form.submit());
}

async function download(link) {
  link.ariaBusy = true;
  try {
    await queue;
    const response = await fetch(link.href);
    if (!response.ok) return complain(link, response.status === 409 ? await response.text() : "This study was closed.");
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
    tabs.postMessage("");
    refresh();
  } catch {
    document.getElementById("offline").hidden = false;
  } finally {
    link.ariaBusy = false;
  }
}

const isLive = (control) => control.form && "live" in control.form.dataset;

addEventListener("change", ({ target }) => {
  if (target.type === "file") upload(target);
  else if (isLive(target) && (target.matches(TYPED) || target.dataset.sets)) typing && store(target.form);
  else if (isLive(target)) store(target.form, target.name, target.type === "checkbox" && !target.checked ? "" : target.value);
});

addEventListener("input", ({ target }) => {
  const field = target.dataset.sets ? document.getElementById(target.dataset.sets) : target;
  if (field !== target) field.value = +target.value < target.max ? Math.round((+target.value).toPrecision(3)) : "";
  if (!isLive(field) || !field.matches(TYPED)) return;
  changes.set((typedIn = field).name, field.value);
  document.body.classList.add("waiting");
  clearTimeout(typing);
  typing = setTimeout(() => store(field.form), TYPING_MS);
});

addEventListener("submit", (event) => {
  leaving = !("live" in event.target.dataset);
  if (leaving) return;
  event.preventDefault();
  if (!refuses(event.submitter)) store(event.target, event.submitter?.name, event.submitter?.value);
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not(.skip)");
  if (link?.download) {
    event.preventDefault();
    download(link);
  } else if (link && pending && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    queue = queue.then(() => leave(link.href, true));
  }
});

addEventListener("pagehide", () => typing && navigator.sendBeacon(location.href, taken(typedIn.form)));

// What another tab or window has changed replaces what was typed here.
for (const [source, event] of [[tabs, "message"], [window, "focus"]]) {
  source.addEventListener(event, () => {
    if (source === tabs && !typing) typedIn = undefined;
    refresh();
  });
}

// A page that the Back button brings from memory may show choices that have changed since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

let dragged;
const landing = (event) => event.target.closest?.(dragged ? "[data-slot]" : ".drop");
addEventListener("dragstart", (event) => {
  dragged = event.target.dataset?.column;
  if (dragged) event.dataTransfer.setData("text/plain", dragged);
});
addEventListener("dragover", (event) => {
  event.preventDefault(); // Or a file that misses its place would replace the page.
  document.querySelector(".over")?.classList.remove("over");
  landing(event)?.classList.add("over");
});
addEventListener("dragend", () => {
  dragged = undefined;
  document.querySelector(".over")?.classList.remove("over");
});
addEventListener("drop", (event) => {
  event.preventDefault();
  const place = landing(event);
  place?.classList.remove("over");
  if (place && dragged) {
    store(place.closest("form"), "move", `${place.dataset.slot}:${dragged}`);
  } else if (place) {
    const input = place.querySelector("[type=file]");
    input.files = event.dataTransfer.files;
    upload(input);
  }
});

// The report is as tall as its content, so that the page has one scroll bar.
function fitReport() {
  const report = document.getElementById("report");
  const body = report?.contentDocument?.querySelector("body:not(:empty)");
  const fit = () => (report.style.height = `${body.parentElement.offsetHeight + 2}px`);
  if (body) new ResizeObserver(() => requestAnimationFrame(fit)).observe(body);
}
document.addEventListener("load", fitReport, true);
fitReport();

tabs.postMessage(""); // A form may have led here.
settle(true);
