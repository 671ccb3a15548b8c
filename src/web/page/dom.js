// Builds elements from values. A string only ever becomes a text node, so nothing here can turn text into markup.

/** @typedef {Node | string | number | false | null | undefined} Piece */
/** @typedef {Piece | Piece[] | Piece[][]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit", "onfocus", "onpointerenter"];
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it finds
const COLOURS = /\u001b\[[0-9;?]*[A-Za-z]/g;
const REVERSALS = /[\u202a-\u202e\u2066-\u2069]/g;

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    // The content security policy allows styles only through the object model.
    else if (name === "style") element.style.cssText = String(value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child[]} children */
function nodes(children) {
  /** @param {string} mark */
  const spelled = (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase()}>`;
  return children
    .flat(2)
    .filter((child) => child !== false && child != null && child !== "")
    .map((child) =>
      child instanceof Node ? child : new Text(String(child).replace(COLOURS, "").replace(REVERSALS, spelled)),
    );
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes or just its classes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(
    document.createElement(tag),
    typeof attributes === "string" ? { class: attributes || null } : attributes,
    children,
  );
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

/**
 * Changes only what differs, so that focus, selection, scrolling and open folds outlast an update.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  match(parent, nodes(children));
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function match(parent, wanted) {
  const present = [...parent.childNodes];
  for (const [index, next] of wanted.entries()) {
    const old = present[index];
    if (!old) parent.append(next);
    else if (old instanceof Text && next instanceof Text) {
      if (old.data !== next.data) old.data = next.data;
    } else if (
      isElement(old) &&
      isElement(next) &&
      old.nodeName === next.nodeName &&
      old.dataset.key === next.dataset.key
    ) {
      update(old, next);
    } else old.replaceWith(next);
  }
  for (const surplus of present.slice(wanted.length)) surplus.remove();
}

/** @param {Node} node */
function isElement(node) {
  return node instanceof HTMLElement || node instanceof SVGElement;
}

/**
 * @param {HTMLElement | SVGElement} old
 * @param {HTMLElement | SVGElement} next
 */
function update(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = next.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) Reflect.set(old, handler, Reflect.get(next, handler));
  match(old, [...next.childNodes]);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
