// Making elements. Strings among the children become text, never HTML: no other code writes to the page.

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== undefined && value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  return fill(made, children);
}

// Children may be nested in lists. Those that are not text or a node, such as false, are passed over.
export function fill(parent, ...children) {
  const kept = children.flat(Infinity).filter((child) => typeof child === "string" || child instanceof Node);
  parent.replaceChildren(...kept);
  return parent;
}

// The selector is a tag's name. It may carry classes, as in "p.note". An attribute that is a function listens for that event.
export function html(selector, attributes = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const made = filled(document.createElement(name), attributes, children);
  made.classList.add(...classes);
  return made;
}

export const svg = (name, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

export const separated = (parts, separator) => parts.map((part, place) => [place > 0 && separator, part]);

export const note = (...children) => html("p.note", {}, children);

export const section = (id, title, ...children) => html("section", { id }, html("h2", {}, title), children);

export const tag = (kind, text) => html(`span.tag.${kind}`, {}, text);

// Large figures, each with its caption. An entry may be false.
export const figures = (...entries) =>
  html(
    "ul.figures",
    {},
    entries.filter(Boolean).map(([figure, caption]) => html("li", {}, html("b", {}, figure), " ", caption)),
  );

// The users' own text. It breaks inside a word only if that is too long for a phone's line.
export const userText = (text) => html(/\S{22}/.test(text) ? "bdi.long" : "bdi", {}, text);
