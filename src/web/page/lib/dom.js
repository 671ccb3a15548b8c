// Builds elements from values. A string only ever becomes a text node, so nothing here can turn text into markup.

/** @typedef {Node | string | number | false | null | undefined} Piece */
/** @typedef {Piece | Piece[] | Piece[][]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit", "onfocus", "ontoggle"];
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

/** A part of the page that draws itself. `show` leaves it alone for as long as its key stays the same. */
class Kept extends HTMLElement {
  /** @type {((root: HTMLElement) => void) | undefined} */
  build;

  connectedCallback() {
    const build = this.build;
    this.build = undefined;
    build?.(this);
  }
}
customElements.define("kept-part", Kept);

/**
 * @param {string} key
 * @param {(root: HTMLElement) => void} build called once, when the part is on the page
 */
export function kept(key, build) {
  const part = fill(new Kept(), { "data-key": key }, []);
  part.build = build;
  return part;
}

/**
 * Elements with a `data-key` are matched by that, and all else by its place.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function match(parent, wanted) {
  const keyOf = (/** @type {Node} */ node) => (isElement(node) ? node.dataset.key : undefined);
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.children]) if (keyOf(child) !== undefined && !keys.has(keyOf(child))) child.remove();
  const keyed = new Map([...parent.children].map((child) => [keyOf(child), child]));
  let place = parent.firstChild;
  for (const next of wanted) {
    const key = keyOf(next);
    const old = key === undefined ? place && keyOf(place) === undefined && place : keyed.get(key);
    keyed.delete(key);
    // Moving an element would take its focus and its scrolling away, so what stands in its way goes.
    while (old && place && place !== old && keyOf(place) === undefined) place = removed(place);
    if (old === place && place) place = place.nextSibling;
    else parent.insertBefore(old || next, place);
    if (old) update(old, next);
  }
  while (place) place = removed(place);
}

/**
 * @param {ChildNode} node
 * @returns {ChildNode | null} the node after it
 */
function removed(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}

/** @param {Node} node */
function isElement(node) {
  return node instanceof HTMLElement || node instanceof SVGElement;
}

/**
 * @param {ChildNode} old
 * @param {Node} next
 */
function update(old, next) {
  if (old instanceof Kept) return;
  if (old instanceof Text && next instanceof Text) {
    if (old.data !== next.data) old.data = next.data;
    return;
  }
  if (!isElement(old) || !isElement(next) || old.nodeName !== next.nodeName) return old.replaceWith(next);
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
