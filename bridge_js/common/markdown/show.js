/**
 * Shows Markdown that nobody vouches for. HTML in it stays text, and nothing in it loads or runs.
 *
 * @import { Block, Links } from "./blocks.js"
 * @typedef {{links: Links, key: string}} Definitions A later line can define a link, so text is redrawn when `key` changes.
 * @typedef {(code: Extract<Block, {type: "code"}>, plain: HTMLElement) => HTMLElement} DrawCode
 */
import { parseBlocks } from "./blocks.js";
import { appendInline } from "./inline.js";

/** @type {WeakMap<Node, string>} What each block, list item and table row was drawn from. */
const sources = new WeakMap();

/**
 * Blocks that have not changed are left alone, so a growing text is cheap to show and keeps its selection.
 * @param {Element} element
 * @param {string} text
 * @param {DrawCode} [drawCode] For code blocks that are not nested in another block.
 */
export function showMarkdown(element, text, drawCode) {
  const { blocks, links } = parseBlocks(text);
  /** @type {Definitions} */
  const definitions = { links, key: JSON.stringify([...links]) };
  const sourceOf = (/** @type {Block} */ block) =>
    JSON.stringify(block) + (block.type === "code" ? "" : definitions.key);
  keepInStep(element, blocks, sourceOf, (block, old) => {
    const plain = draw(block, definitions, old);
    return block.type === "code" && drawCode ? drawCode(block, plain) : plain;
  });
}

/**
 * Gives `parent` one child for each item, and draws only those whose source has changed.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {(item: Item) => string} sourceOf
 * @param {(item: Item, old?: Node) => Node} drawItem It may bring the old node up to date, and return that.
 */
function keepInStep(parent, items, sourceOf, drawItem) {
  const shown = [...parent.childNodes];
  items.forEach((item, index) => {
    const [old, source] = [shown[index], sourceOf(item)];
    if (sources.get(old) === source) return;
    const node = drawItem(item, sources.has(old) ? old : undefined);
    sources.set(node, source);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
  });
  for (const node of shown.slice(items.length)) node.remove();
}

/**
 * @param {string} name
 * @param {(Node | string)[]} children
 */
function create(name, children = []) {
  const element = document.createElement(name);
  for (const child of children) element.append(child);
  return element;
}

/**
 * A list or a table can be most of a text, so the old one is filled in, not replaced.
 * @param {Block} block
 * @param {Definitions} definitions
 * @param {Node} [old]
 * @returns {HTMLElement}
 */
function draw(block, definitions, old) {
  const { links, key } = definitions;
  const sourceOf = (/** @type {unknown} */ item) => JSON.stringify(item) + key;
  const reuse = (/** @type {string} */ name) => (old instanceof HTMLElement && old.localName === name ? old : null);
  switch (block.type) {
    case "paragraph":
      return appendInline(create("p"), block.text, links);
    case "heading":
      return appendInline(create(`h${block.level}`), block.text, links);
    case "code":
      return create("pre", [create("code", [block.text])]);
    case "rule":
      return create("hr");
    case "quote": {
      const quote = reuse("blockquote") ?? create("blockquote");
      keepInStep(quote, block.blocks, sourceOf, (inner, old) => draw(inner, definitions, old));
      return quote;
    }
    case "list": {
      const name = block.start === null ? "ul" : "ol";
      const list = reuse(name) ?? create(name);
      if (list instanceof HTMLOListElement && list.start !== block.start) list.start = Number(block.start);
      const drawAll = (/** @type {Block[]} */ blocks) => blocks.map((inner) => draw(inner, definitions));
      keepInStep(list, block.items, sourceOf, ({ isDone, blocks }) => listItem(isDone, drawAll(blocks)));
      return list;
    }
    case "table": {
      const { rows, alignments } = block;
      const table = reuse("table") ?? create("table", [create("thead"), create("tbody")]);
      const [head, body] = table.children;
      const rowSource = (/** @type {string[]} */ row) => sourceOf([row, alignments]);
      keepInStep(head, rows.slice(0, 1), rowSource, (row) => tableRow("th", row, alignments, links));
      keepInStep(body, rows.slice(1), rowSource, (row) => tableRow("td", row, alignments, links));
      return table;
    }
  }
}

/**
 * @param {boolean | null} checked
 * @param {HTMLElement[]} children
 */
function listItem(checked, children) {
  const item = create("li", children);
  if (checked === null) return item;
  const checkbox = Object.assign(create("input"), { type: "checkbox", checked, disabled: true });
  (item.querySelector(":scope > p:first-child") ?? item).prepend(checkbox, " ");
  item.style.listStyle = "none";
  return item;
}

/**
 * @param {"th" | "td"} name
 * @param {string[]} row
 * @param {string[]} alignments
 * @param {Links} links
 */
function tableRow(name, row, alignments, links) {
  const cells = alignments.map((alignment, column) => {
    const cell = appendInline(create(name), row[column] ?? "", links);
    if (alignment) cell.style.textAlign = alignment;
    return cell;
  });
  return create("tr", cells);
}
