// Makes elements. Children that are strings become text nodes, so stored text is never markup.

export const $ = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Redraws, and gives the focus back to the element with the same `data-key`. */
export function keepingFocus(redraw) {
  const key = document.activeElement?.dataset.key;
  redraw();
  if (key) {
    const again = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === key);
    again?.focus({ preventScroll: true });
  }
}
