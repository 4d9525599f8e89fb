// The page's state, which lives in the URL, and the questions that it asks.
import { $, element } from "./dom.js";
import { showGraph } from "./graph.js";
import { fill, numberBox } from "./numbers.js";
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
let lastView;
let asides = [];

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
  asides = [];
  $("sizes").replaceChildren();
  for (const name of FIELDS) $(name).value = state[name];
  showLesson();
  ask();
}

function showLesson() {
  const [lesson, view] = [lessonOf(state), viewOf(state)];
  if (view) lastView = state.view;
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
  // These sliders count the model's own variables and states, so the next model starts from its own.
  asides.forEach((aside) => delete state.values[aside]);
  withdraw();
  // A lesson's words are about its own model, so they follow the domain and leave with the potential.
  const same = (a, b) => a.replaceAll(" ", "") === b.replaceAll(" ", "");
  const fits = (each) => each && same(each.potential, state.potential) && same(each.over, state.over);
  const views = lessonOf(state)?.views ?? [];
  const view = (state.view = fits(views[lastView]) ? lastView : views.findIndex(fits));
  if (name !== "potential" || view >= 0) showLesson();
  // Hiding the words would move the field that is being typed in.
  else $("about").classList.add("stale");
  typing = setTimeout(ask, pause);
}

// What is shown no longer answers what is typed.
function withdraw() {
  clearTimeout(typing);
  asking.abort();
  copies = {};
  sliders = undefined;
  $("sliders").inert = $("map").inert = document.querySelector("main").ariaBusy = true;
  document.querySelectorAll(".answer").forEach((part) => part.classList.add("stale"));
}

async function ask() {
  withdraw();
  const { signal } = (asking = new AbortController());
  save();
  const sizes = Object.fromEntries(Object.entries(state.values).filter(([, value]) => /^\d+$/.test(value)));
  const body = JSON.stringify({ ...Object.fromEntries(FIELDS.map((name) => [name, state[name]])), sizes });
  try {
    const response = await fetch("ask", { method: "POST", body, signal });
    if (!response.ok) return showMistake({ field: "potential", cause: await response.text() });
    for await (const message of messages(response)) if (!signal.aborted) (PARTS[message.part] ?? showPart)(message, signal);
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
  const box = numberBox({ name, step: 1, limits: [1, most] }, (size) => {
    state.values[name] = size;
    withdraw();
    typing = setTimeout(ask, TYPING_PAUSE);
  });
  fill(box, value);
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
    for (const { name, value } of sizes) state.values[name] = String(value);
    // A box that is being typed in stays.
    const shown = [...$("sizes").querySelectorAll("input")].map((box) => box.ariaLabel);
    if (String(shown) !== String(sizes.map(({ name }) => name))) $("sizes").replaceChildren(...sizes.map((size) => sizeBox(size, most)));
  },
  graph(message) {
    $("graph").classList.remove("stale");
    showGraph(message);
  },
  stage(message, signal) {
    if (message.failure) {
      $("sliders").replaceChildren();
      return showFailure(message.failure);
    }
    sliders = new Sliders(message, state.values, viewOf(state)?.ranges ?? {}, signal, { moved: save, expired: ask });
    asides = message.sliders.filter((slider) => slider.aside).map(({ name }) => name);
    $("sliders").inert = $("map").inert = false;
    sliders.draw();
  },
};

function python() {
  if (!copies.python) return "";
  // A float is read as the decimal that it prints as, so only a fraction or a long decimal needs more.
  const number = (text) => (/^[^/]{1,16}$/.test(text) ? String(Number(text)) : `Fraction("${text}")`);
  const given = [...(copies.sizes ?? []), ...(sliders?.sliders ?? []).filter((slider) => !slider.aside)];
  const at = given.map(({ name, value }) => `${JSON.stringify(name)}: ${number(String(value))}`).join(", ");
  const imports = at.includes('Fraction("') ? "from fractions import Fraction\n\n" : "";
  return imports + copies.python.replace(/^at = \{\}$/m, () => `at = {${at}}`);
}

function copier(id, text) {
  const label = $(id).textContent;
  $(id).onclick = async () => {
    const words = $("mistake").hidden && text();
    const copy = () => navigator.clipboard.writeText(words).then(() => "Copied", () => "Not copied");
    $(id).textContent = words ? await copy() : "Nothing to copy";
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
