/**
 * Keeps an element's children in step with a list. A child is never moved, since that would reload a frame inside it.
 * @template Item
 */
export class KeyedList {
  /** @type {Map<string, {element: HTMLElement, update(item: Item): void, closing: AbortController}>} */
  #views = new Map();
  #parent;
  #create;
  #signal;

  /**
   * @param {HTMLElement} parent
   * @param {(item: Item, signal: AbortSignal) => {element: HTMLElement, update(item: Item): void}} create
   * @param {AbortSignal} signal
   */
  constructor(parent, create, signal) {
    this.#parent = parent;
    this.#create = create;
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#views.forEach(({ closing }) => closing.abort()));
  }

  /** @param {Map<string, Item>} items */
  show(items) {
    if (this.#signal.aborted) return;
    for (const [key, { element, closing }] of this.#views) {
      if (items.has(key)) continue;
      closing.abort();
      element.remove();
      this.#views.delete(key);
    }
    /** @type {HTMLElement | undefined} */
    let previous;
    for (const [key, item] of items) {
      let view = this.#views.get(key);
      if (!view) {
        const closing = new AbortController();
        this.#views.set(key, (view = { ...this.#create(item, closing.signal), closing }));
        if (previous) previous.after(view.element);
        else this.#parent.prepend(view.element);
      }
      view.update(item);
      previous = view.element;
    }
  }
}
