// Builds the page. Every string becomes a text node, so no id is ever read as markup.

export const find = (selector) => document.querySelector(selector);

/** An element such as `element("span.name", { title }, "text")`. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child != null));
  return made;
}

/** Sets a parent's children, and keeps whatever is unchanged, with its focus and selection. */
export function fill(parent, children) {
  children.forEach((child, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) fill(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

/** What is being looked at. It lives in the address, so that it can be shared and gone back to. */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address of the same place with some parts changed; `null` drops a part. */
export function address(changes) {
  const parts = Object.entries({ ...place(), ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(parts)}`;
}

export const nodeAddress = (node) => address({ node, to: null, cluster: null });
export const nodeLink = (node) => element("a.id", { href: nodeAddress(node), title: node }, node);

export function swatch(colour) {
  const made = element("i.swatch");
  made.style.background = colour;
  return made;
}

export function bar(share, colour) {
  const filled = element("i");
  Object.assign(filled.style, { width: `${(100 * Math.max(0, share) || 0).toFixed(1)}%`, background: colour });
  return element("span.bar", {}, filled);
}

const formatter = (options) => new Intl.NumberFormat("en", options).format;
export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const rounded = formatter({ maximumSignificantDigits: 3 });

export function number(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return whole(value);
  return Math.abs(value) < 1e-3 ? value.toExponential(1) : rounded(value);
}

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
