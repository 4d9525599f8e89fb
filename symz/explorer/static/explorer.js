// The page's state, which lives in the URL, and the questions that it asks.
import { $, element } from "./dom.js";
import { showGraph } from "./graph.js";
import { showFailure, Sliders } from "./sliders.js";

const FIELDS = ["potential", "over", "assume"];
const TYPING_PAUSE = 250;
const [lessons] = await Promise.all([fetch("lessons").then((r) => r.json()), document.fonts.load('1em "Symz Math"')]);

let state;
let asking = new AbortController();
let sliders;
let copies = {};
let typing;
let saving;

const lessonOf = ({ lesson }) => lessons.find(({ name }) => name === lesson);
const viewOf = (given) => lessonOf(given)?.views[given.view];

function opened(lesson, view) {
  const { potential, over, assume, values } = lesson.views[view];
  return { lesson: lesson.name, view, potential, over, assume, values: { ...values } };
}

function fromAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const place = { lesson: query.get("lesson"), view: Number(query.get("view")) };
  if (!query.has("potential")) return viewOf(place) ? opened(lessonOf(place), place.view) : opened(lessons[0], 0);
  const values = [...query].filter(([key]) => key.startsWith("at.")).map(([key, value]) => [key.slice(3), value]);
  const fields = FIELDS.map((name) => [name, query.get(name) ?? ""]);
  return { ...place, ...Object.fromEntries(fields), values: Object.fromEntries(values) };
}

function address() {
  const { values, lesson, view, ...fields } = state;
  const at = Object.entries(values).map(([name, value]) => [`at.${name}`, value]);
  const place = viewOf(state) ? Object.entries({ lesson, view }) : [];
  return `#${new URLSearchParams([...place, ...Object.entries(fields), ...at])}`;
}

// Browsers limit how often the address may change, and a drag would pass that limit.
function save() {
  saving ??= setTimeout(() => {
    saving = undefined;
    history.replaceState(null, "", address());
  }, 120);
}

function show(next) {
  state = next;
  for (const name of FIELDS) $(name).value = state[name];
  showLesson();
  ask();
}

function showLesson() {
  const [lesson, view] = [lessonOf(state), viewOf(state)];
  const mark = (row, chosen) => [...$(row).children].forEach((button, k) => (button.ariaPressed = k === chosen));
  if ($("views").dataset.lesson !== String(state.lesson)) {
    const views = lesson?.views.length > 1 ? lesson.views : [];
    $("views").dataset.lesson = state.lesson;
    $("views").replaceChildren(...views.map(({ title }, k) => opener(title, lesson, k)));
  }
  mark("lessons", view ? lessons.indexOf(lesson) : -1);
  mark("views", state.view);
  $("lessons").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  $("lesson").hidden = !view;
  $("about").classList.remove("stale");
  $("about").textContent = view?.about ?? "";
}

function opener(title, lesson, view) {
  const click = () => {
    show(opened(lesson, view));
    history.pushState(null, "", address());
  };
  return element("button", { on: { click } }, title);
}

function edit(name, text, pause) {
  state[name] = text;
  // A lesson's words are about its own model, so they follow the domain and leave with the potential.
  const same = (a, b) => a.replaceAll(" ", "") === b.replaceAll(" ", "");
  const view = lessonOf(state)?.views.findIndex((each) => same(each.potential, state.potential) && same(each.over, state.over));
  state.view = view ?? -1;
  if (name !== "potential" || view >= 0) showLesson();
  // Hiding the words would move the field that is being typed in.
  else $("about").classList.add("stale");
  clearTimeout(typing);
  typing = setTimeout(ask, pause);
}

async function ask() {
  clearTimeout(typing);
  asking.abort();
  const { signal } = (asking = new AbortController());
  save();
  copies = {};
  document.querySelector("main").ariaBusy = true;
  document.querySelectorAll(".answer").forEach((part) => part.classList.add("stale"));
  const sizes = Object.fromEntries(Object.entries(state.values).filter(([, value]) => /^\d+$/.test(value)));
  const body = JSON.stringify({ ...Object.fromEntries(FIELDS.map((name) => [name, state[name]])), sizes });
  try {
    const response = await fetch("ask", { method: "POST", body, signal });
    if (!response.ok) return showMistake({ field: "potential", cause: await response.text() });
    for await (const message of messages(response)) (PARTS[message.part] ?? showPart)(message, signal);
  } catch (error) {
    if (!signal.aborted) showMistake({ cause: "The explorer's server does not answer. Is it still running?" });
  } finally {
    if (!signal.aborted) document.querySelector("main").ariaBusy = false;
  }
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function showPart({ part, html, latex, tone }) {
  $(part).innerHTML = html;
  $(part).classList.remove("stale", "exists", "diverges", "zero", "undecided");
  if (tone) $(part).classList.add(tone);
  copies[part] = latex;
  $(part).querySelectorAll(".formula").forEach(fit);
}

// A formula that cannot be broken shrinks a little. One that must still be scrolled is a stop for the keyboard.
function fit(box) {
  const scale = box.clientWidth / box.scrollWidth;
  if (scale < 1) box.style.fontSize = `${Math.max(0.96 * scale * parseFloat(getComputedStyle(box).fontSize), 12)}px`;
  box.tabIndex = box.scrollWidth > box.clientWidth ? 0 : -1;
}

function showMistake({ field, cause, pieces } = {}) {
  for (const name of FIELDS) $(name).ariaInvalid = name === field;
  const [before, marked, after] = pieces ?? [];
  const place = pieces ? [element("code", {}, before, element("mark", {}, marked || "\u00a0\u00a0"), after)] : [];
  $("mistake").replaceChildren(...place, element("p", {}, cause ?? ""));
  $("mistake").hidden = !cause;
}

function choiceRow({ names, choices }) {
  const button = ({ html, name, over, current }) => {
    const click = () => edit("over", ($("over").value = over), 0);
    return element("button", { html, title: name, "aria-label": name, "aria-pressed": current, on: { click } });
  };
  return element("div", { role: "group", "aria-label": "Pick a domain" }, names, ...choices.map(button));
}

function sizeBox({ name, html, value }, most) {
  state.values[name] = String(value);
  const change = ({ target }) => {
    if (target.value && target.checkValidity()) {
      state.values[name] = target.value;
      ask();
    }
  };
  const box = element("input", { type: "number", min: 1, max: most, value, "aria-label": name, on: { change } });
  return element("label", {}, "drawn for", element("span", { html }), "=", box);
}

// Replaces a container's controls, and keeps the keyboard's place among them.
function refill(id, children) {
  const controls = () => [...$(id).querySelectorAll("button, input")];
  const place = controls().indexOf(document.activeElement);
  $(id).replaceChildren(...children);
  controls()[place]?.focus();
}

const PARTS = {
  mistake: showMistake,
  reading(message) {
    showMistake();
    showPart(message);
    copies.python = message.python;
    refill("choices", message.choices.map(choiceRow));
  },
  sizes({ sizes, most }) {
    copies.sizes = sizes;
    refill("sizes", sizes.map((size) => sizeBox(size, most)));
  },
  graph(message) {
    $("graph").classList.remove("stale");
    showGraph(message);
  },
  stage(message, signal) {
    if (message.failure) {
      sliders = undefined;
      $("sliders").replaceChildren();
      return showFailure(message.failure);
    }
    sliders = new Sliders(message, state.values, viewOf(state)?.ranges ?? {}, signal, { moved: save, expired: ask });
    sliders.draw();
  },
};

function python() {
  const number = (text) => String(Number(text));
  const given = [...(copies.sizes ?? []), ...(sliders?.sliders ?? []).filter((slider) => !slider.aside)];
  const at = given.map(({ name, value }) => `${JSON.stringify(name)}: ${number(value)}`).join(", ");
  return (copies.python ?? "").replace(/^at = \{\}$/m, () => `at = {${at}}`);
}

function copier(id, text) {
  const label = $(id).textContent;
  $(id).onclick = async () => {
    await navigator.clipboard.writeText(text());
    $(id).textContent = "Copied";
    setTimeout(() => ($(id).textContent = label), 1200);
  };
}

copier("copy-python", python);
copier("copy-latex", () => ["reading", "verdict", "reason", "value", "marginals", "steps"].map((part) => copies[part]).filter(Boolean).join("\n\n"));

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
root.style.colorScheme = localStorage.scheme ?? "";
prefersDark.onchange = () => sliders?.draw();
$("theme").onclick = () => {
  const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : prefersDark.matches;
  localStorage.scheme = root.style.colorScheme = isDark ? "light" : "dark";
  sliders?.draw();
};

for (const name of FIELDS) {
  $(name).oninput = () => edit(name, $(name).value, TYPING_PAUSE);
  $(name).onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    ask();
  };
}
$("lessons").append(...lessons.map((lesson) => opener(lesson.title, lesson, 0)));
onpopstate = () => show(fromAddress());
show(fromAddress());
