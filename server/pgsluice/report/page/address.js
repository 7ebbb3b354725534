// Addresses, such as #/item/22423?rules.sort=lift. All that a view shows follows from its address.
import { html } from "./dom.js";

export const addressOf = (view, key) => `#/${view}${key === undefined ? "" : `/${encodeURIComponent(key)}`}`;

export const linkTo = (view, key, ...children) => html("a", { href: addressOf(view, key) }, children);

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentAddress() {
  const [, view, key = "", query] = location.hash.match(/^#?\/?([^/?]*)(?:\/([^?]*))?\??(.*)$/s);
  return { view, key: decoded(key), settings: new URLSearchParams(query) };
}

export const setting = (name) => currentAddress().settings.get(name) ?? "";

// Changes the address in place, so that Back leaves the view rather than undo a keystroke.
export function changeSetting(name, value) {
  const { settings } = currentAddress();
  if (value === "") settings.delete(name);
  else settings.set(name, value);
  const [path] = (location.hash || "#/").split("?");
  history.replaceState(history.state, "", [path, settings.toString()].filter(Boolean).join("?"));
}
