// The sliders of one question, and the pictures that follow them.
import { $, element } from "./dom.js";
import { figure, regionMap, track } from "./plots.js";

const REGIONS = ["Z exists", "Z diverges", "not decided", "no distribution"];
const REST = 200;
const isDecimal = (text) => /^-?(\d{1,15}(\.\d{0,20})?|\.\d{1,20})(e[+-]?\d{1,2})?$/i.test(text ?? "");

export class Sliders {
  #frames = [];
  #isDrawing = false;
  #isBehind = false;

  // `values` is shared with the page's state. `signal` ends the sliders, and `events` hears of moves and of expiry.
  constructor({ key, sliders }, values, ranges, signal, events) {
    Object.assign(this, { key, sliders, values, signal, events });
    for (const slider of sliders) {
      slider.range = ranges[slider.name] ?? slider.range;
      const common = { step: slider.step, "aria-label": slider.name, on: { input: (e) => this.move(slider, e.target.value) } };
      slider.handle = element("input", { type: "range", ...common });
      slider.box = element("input", { type: "number", ...common });
      this.#set(slider, isDecimal(values[slider.name]) ? values[slider.name] : slider.value);
    }
    $("sliders").replaceChildren(...sliders.flatMap((s) => [element("span", { html: s.html }), s.handle, s.box]));
  }

  #set(slider, value) {
    slider.value = slider.step === 1 ? String(Math.round(value)) : value;
    const [low, high] = slider.range;
    slider.range = [value < low ? Math.floor(value) : low, value > high ? Math.ceil(value) : high];
    [slider.handle.min, slider.handle.max] = slider.range;
    slider.handle.value = slider.value;
    if (Number(slider.box.value || NaN) !== Number(slider.value)) slider.box.value = slider.value;
  }

  move(slider, value) {
    if (!isDecimal(value)) return;
    this.#set(slider, value);
    this.values[slider.name] = slider.value;
    this.events.moved();
    this.draw();
  }

  // One request at a time: while it is out, moves only note that another is due.
  async draw() {
    this.#isBehind = true;
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    try {
      while (this.#isBehind) {
        this.#isBehind = false;
        const response = await this.#post("draw");
        if (response.status === 410) return this.events.expired();
        if (!response.ok) return showFailure("This cannot be drawn at these values.");
        this.#show(await response.json());
      }
    } catch (error) {
      if (!this.signal.aborted) showFailure("The explorer's server does not answer. Is it still running?");
    } finally {
      this.#isDrawing = false;
    }
  }

  #post(path) {
    const by = (field) => Object.fromEntries(this.sliders.map((slider) => [slider.name, slider[field]]));
    const body = JSON.stringify({ values: by("value"), ranges: by("range"), frames: this.#frames });
    return fetch(`${path}/${this.key}`, { method: "POST", body, signal: this.signal });
  }

  // A value that takes numerical integration is fetched once the sliders rest. If they move on, its place is gone.
  #showTotal(total) {
    const place = $("status").appendChild(element("span", { html: total?.html ?? "" }));
    const fill = async () => (place.innerHTML = (await (await this.#post("total")).json()).html);
    if (!total) setTimeout(() => place.isConnected && !this.#isDrawing && fill().catch(() => {}), REST);
  }

  #show({ total, tone, status, why, figures, tracks, map }) {
    if (tone === "exists") this.#frames = figures.map((each) => each.frame);
    $("stage").classList.remove("stale");
    $("status").className = tone;
    $("status").innerHTML = status;
    this.#showTotal(total);
    $("why").innerHTML = why;
    $("figures").replaceChildren(...figures.map(figure));
    for (const slider of this.sliders) slider.handle.style.setProperty("--track", track(tracks[slider.name]));
    const seen = Object.values(tracks).join("") + (map?.rows.join("") ?? "");
    const swatch = (words, k) => element("span", { style: { "--swatch": `var(--region-${k})` } }, words);
    $("legend").replaceChildren(...REGIONS.map(swatch).filter((_, k) => seen.includes(k)));
    $("legend").hidden = !seen;
    const pair = map?.names.map((name) => this.sliders.find((slider) => slider.name === name));
    $("map").replaceChildren(...(map ? [regionMap(map, pair, (shares) => this.#pick(pair, shares))] : []));
  }

  #pick(pair, shares) {
    pair.forEach((slider, k) => {
      // The handle clamps the value to its range and rounds it to its step.
      slider.handle.value = slider.range[0] + shares[k] * (slider.range[1] - slider.range[0]);
      this.move(slider, slider.handle.value);
    });
  }
}

export function showFailure(words) {
  $("stage").classList.remove("stale");
  $("status").className = "";
  $("status").textContent = words;
  for (const id of ["figures", "map", "legend", "why"]) $(id).replaceChildren();
}
