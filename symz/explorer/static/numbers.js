// Boxes for numbers. They hold text, since a browser's own number box reads 1/3 as 13 and 0,5 as 5.
import { $, element } from "./dom.js";

const NUMBER = /^-?(\d{1,30}\/\d{1,30}|(\d{1,30}(\.\d{0,30})?|\.\d{1,30})(e[+-]?\d{1,3})?)$/;

const cleaned = (text) => text.trim().toLowerCase().replaceAll("−", "-").replace(/^\+/, "").replace(/\s*\/\s*/, "/");
export const approximately = (text) => text.split("/").map(Number).reduce((above, below) => above / below);

// Why `text` is no value for a box, or nothing if it is one.
export function objection(text, { name, step, limits }) {
  if (!NUMBER.test(text)) return `Type a number for ${name}, such as 0.5, 1/3 or 1e-6.${text.includes(",") ? " Decimals take a point." : ""}`;
  const value = approximately(text);
  const isZero = /^[-0.]+($|e|\/0*[1-9])/.test(text);
  if (!isZero && !(1e-300 <= Math.abs(value) && Math.abs(value) <= 1e300)) return `The size of ${name} must be between 1e-300 and 1e300.`;
  if (step === 1 && !Number.isSafeInteger(value)) return `${name} must be a whole number, of at most 15 digits.`;
  if (limits && !(limits[0] <= value && value <= limits[1])) return `This page draws ${name} from ${limits[0]} to ${limits[1]}.`;
}

// `accept` hears of each good value. A bad one is named in place of Z until it is mended.
export function numberBox(setting, accept) {
  const read = () => {
    const text = cleaned(box.value);
    box.objection = objection(text, setting);
    box.ariaInvalid = Boolean(box.objection);
    if (box.objection) showObjection();
    else accept(setting.step === 1 ? String(approximately(text)) : text);
  };
  const keydown = (event) => {
    const way = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!way || box.objection) return;
    event.preventDefault();
    box.value = Number((approximately(cleaned(box.value)) + way * setting.step).toPrecision(15));
    read();
  };
  const box = element("input", { role: "spinbutton", "aria-label": setting.name, autocomplete: "off", on: { input: read, keydown } });
  return box;
}

export function fill(box, value) {
  [box.value, box.objection, box.ariaInvalid] = [value, undefined, false];
}

export function showObjection() {
  const words = $("stage").querySelector("[aria-invalid=true]")?.objection;
  $("stage").classList.toggle("objected", Boolean(words));
  if (words) {
    $("status").className = "";
    $("status").textContent = words;
    $("why").replaceChildren();
  }
  return Boolean(words);
}
