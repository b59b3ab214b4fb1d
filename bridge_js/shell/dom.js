/** Building the page. Strings only ever become text nodes or attribute values, never markup. */

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * `on…` properties are listeners, and false or absent ones are left out.
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {Record<string, any> | string} [properties] A string is the class.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Name]}
 */
export function h(name, properties = {}, ...children) {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(typeof properties === "string" ? { class: properties } : properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("aria-") && value != null) element.setAttribute(key, String(value));
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children. Focus stays on the control with the same `data-key`.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const key = element.contains(focused) ? focused?.getAttribute("data-key") : null;
  const shown = children.flat().filter((child) => child !== false && child != null && child !== "");
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
  if (key) /** @type {HTMLElement | null} */ (element.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus();
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {Map<string, Promise<unknown>>} */
const styles = new Map();

/** @param {string} name A file in `styles/`, without its ending. */
export function useStyles(name) {
  const loading =
    styles.get(name) ??
    new Promise((resolve) => {
      const href = new URL(`styles/${name}.css`, import.meta.url);
      document.head.append(h("link", { rel: "stylesheet", href, onload: resolve, onerror: resolve }));
    });
  styles.set(name, loading);
  return loading;
}

/**
 * Spells out characters that could hide or reorder the rest of a command or an address.
 * @param {string} text
 */
export function unmasked(text) {
  const spell = (/** @type {string} */ character) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, spell).replace(/\s{9,}/g, (run) => ` [${run.length} spaces] `);
}
