// Addresses, such as #/item/22423?rules.sort=lift. All that a view shows follows from its address.
import { html } from "./dom.js";

export const addressOf = (view, key) => `#/${view}${key === undefined ? "" : `/${encodeURIComponent(key)}`}`;

export const linkTo = (view, key, ...children) => html("a", { href: addressOf(view, key) }, children);

// A finding keeps its id, so this address holds in later reports too.
export const findingLink = (row, ...children) => linkTo("finding", row.finding_id, children);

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

const currentPath = () => (location.hash || "#/").split("?")[0];

// By path, the settings that the reader last chose there.
const chosen = new Map();

// Changes the address in place, so that Back leaves the view rather than undo a keystroke.
function putSettings(query) {
  history.replaceState(history.state, "", [currentPath(), query].filter(Boolean).join("?"));
}

export function changeSetting(name, value) {
  const { settings } = currentAddress();
  if (value === "") settings.delete(name);
  else settings.set(name, value);
  chosen.set(currentPath(), settings.toString());
  putSettings(settings.toString());
}

// A link without settings leads to its view as the reader left it.
export function recallSettings() {
  if (!currentAddress().settings.size) putSettings(chosen.get(currentPath()));
}
