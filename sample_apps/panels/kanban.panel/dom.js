/**
 * The element that a selector finds, which must be of this kind.
 * @template {Element} Kind
 * @param {new () => Kind} kind
 * @param {string} selector
 * @param {ParentNode} inside
 */
export function find(kind, selector, inside = document) {
  const element = inside.querySelector(selector);
  if (element instanceof kind) return element;
  throw new Error(`The page has no ${kind.name} at ${selector}.`);
}

/** @param {string} selector A template's. */
export function copyOf(selector) {
  return find(HTMLElement, "*", document.importNode(find(HTMLTemplateElement, selector).content, true));
}
