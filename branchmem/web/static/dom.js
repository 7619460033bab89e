// Makes elements and brings them up to date. Strings become text nodes, so text is never markup.

export const $ = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const HANDLERS = ["onclick", "onkeydown"];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) =>
  children
    .flat()
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : new Text(child)));

/**
 * Makes `parent` hold what `children` describe, and touches only what differs. An element that
 * stays keeps its focus, selection and scroll. Elements are paired by `data-key`, else by order.
 */
export function update(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const pairs = nodes(children).map((wanted) => [spare.get(keyOf(wanted))?.shift(), wanted]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const [present, wanted] of pairs) {
    if (present) assimilate(present, wanted);
    if (present === next) next = next.nextSibling;
    else parent.insertBefore(present ?? wanted, next);
  }
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function assimilate(present, wanted) {
  if (present instanceof Text) {
    if (present.data !== wanted.data) present.data = wanted.data;
    return;
  }
  for (const name of present.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) present.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (present.getAttribute(name) !== value) present.setAttribute(name, value);
  }
  for (const name of HANDLERS) present[name] = wanted[name];
  update(present, ...wanted.childNodes);
}

/** Runs `redraw`, and scrolls so that `element`, if it is in sight, does not move. */
export function holdingStill(element, redraw) {
  const top = element?.getBoundingClientRect().top;
  redraw();
  if (element?.isConnected && top > -innerHeight && top < innerHeight) {
    scrollBy(0, element.getBoundingClientRect().top - top);
  }
}
