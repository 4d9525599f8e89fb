export const $ = (id) => document.getElementById(id);

// `html` is only ever markup that the server made, with all text escaped. Strings among `children` stay text.
export function element(tag, { html, style = {}, on = {}, ...attributes } = {}, ...children) {
  const isDrawing = ["svg", "path", "rect", "line", "marker"].includes(tag);
  const made = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) made.style.setProperty(name, value);
  for (const [name, handler] of Object.entries(on)) made.addEventListener(name, handler);
  if (html !== undefined) made.innerHTML = html;
  made.append(...children);
  return made;
}

export const percent = (share) => `${100 * share}%`;
