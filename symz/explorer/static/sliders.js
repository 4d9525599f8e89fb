// The sliders of one question, and the pictures that follow them.
import { $, element } from "./dom.js";
import { approximately, fill, numberBox, objection, showObjection } from "./numbers.js";
import { figure, regionMap, track } from "./plots.js";

const REGIONS = ["Z exists", "Z diverges", "not decided", "no distribution"];
const REST = 200;

export class Sliders {
  #frames = [];
  #isDrawing = false;
  #isBehind = false;
  #settling = new AbortController();

  // `values` is shared with the page's state. `signal` ends the sliders, and `events` hears of moves and of expiry.
  constructor({ key, sliders }, values, ranges, signal, events) {
    Object.assign(this, { key, sliders, values, signal, events });
    for (const slider of sliders) {
      slider.range = ranges[slider.name] ?? slider.range;
      const input = () => this.#drag(slider);
      slider.handle = element("input", { type: "range", step: slider.step, "aria-label": slider.name, on: { input } });
      slider.box = numberBox(slider, (value) => this.#move(slider, value));
      if (objection(values[slider.name] ?? "", slider)) delete values[slider.name];
      this.#set(slider, values[slider.name] ?? slider.value);
      fill(slider.box, slider.value);
    }
    $("sliders").replaceChildren(...sliders.flatMap((s) => [element("span", { html: s.html }), s.handle, s.box]));
  }

  #set(slider, value) {
    const [number, [low, high]] = [approximately(value), slider.range];
    slider.value = value;
    slider.range = [number < low ? Math.floor(number) : low, number > high ? Math.ceil(number) : high];
    [slider.handle.min, slider.handle.max] = slider.range;
    slider.handle.value = number;
  }

  #drag(slider) {
    fill(slider.box, slider.handle.value);
    this.#move(slider, slider.handle.value);
  }

  #move(slider, value) {
    this.#set(slider, value);
    this.values[slider.name] = slider.value;
    this.events.moved();
    this.draw();
  }

  // One request at a time: while it is out, moves only note that another is due.
  async draw() {
    this.#isBehind = true;
    this.#settling.abort();
    $("stage").classList.add("behind");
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

  #post(path, signal = this.signal) {
    const by = (field) => Object.fromEntries(this.sliders.map((slider) => [slider.name, slider[field]]));
    const body = JSON.stringify({ values: by("value"), ranges: by("range"), frames: this.#frames });
    return fetch(`${path}/${this.key}`, { method: "POST", body, signal });
  }

  // What the formulas leave open, such as a Z that takes numerical integration, is asked once the sliders rest.
  async #settle(drawing) {
    const signal = AbortSignal.any([this.signal, (this.#settling = new AbortController()).signal]);
    await new Promise((resolve) => setTimeout(resolve, REST));
    const found = await (await this.#post("settle", signal)).json();
    this.#show({ ...drawing, ...found, pending: false });
  }

  #show(drawing) {
    const { total, pending, tone, status, why, figures, tracks, map } = drawing;
    if (tone === "exists") this.#frames = figures.map((each) => each.frame);
    $("stage").classList.remove("stale");
    $("stage").classList.toggle("behind", this.#isBehind);
    if (showObjection()) return;
    $("status").className = tone;
    $("status").innerHTML = pending && tone === "undecided" ? "Working…" : status;
    $("status").append(element("span", { html: total }));
    if (pending && !this.#isBehind) this.#settle(drawing).catch(() => {});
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
      this.#drag(slider);
    });
  }
}

export function showFailure(words) {
  $("stage").classList.remove("stale", "behind");
  $("status").className = "";
  $("status").textContent = words;
  for (const id of ["figures", "map", "legend", "why"]) $(id).replaceChildren();
}
