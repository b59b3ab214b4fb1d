/**
 * Shows Markdown that nobody vouches for. HTML in it stays text, and nothing in it loads or runs.
 *
 * @import { Block, Links } from "./blocks.js"
 * @typedef {(code: Extract<Block, {type: "code"}>, plain: HTMLElement) => HTMLElement} DrawCode
 */
import { parseBlocks } from "./blocks.js";
import { appendInline } from "./inline.js";

/** @type {WeakMap<Node, string>} What each block's element was drawn from. */
const sources = new WeakMap();

/**
 * Blocks that have not changed are left alone, so a growing text is cheap to show and keeps its selection.
 * @param {Element} element
 * @param {string} text
 * @param {DrawCode} [drawCode] For code blocks that are not nested in another block.
 */
export function showMarkdown(element, text, drawCode) {
  const { blocks, links } = parseBlocks(text);
  const shown = [...element.childNodes];
  const linksKey = JSON.stringify([...links]);
  blocks.forEach((block, index) => {
    const own = JSON.stringify(block);
    const source = block.type === "code" ? own : own + linksKey;
    if (shown[index] && sources.get(shown[index]) === source) return;
    const plain = draw(block, links);
    const node = block.type === "code" && drawCode ? drawCode(block, plain) : plain;
    sources.set(node, source);
    if (shown[index]) shown[index].replaceWith(node);
    else element.append(node);
  });
  for (const node of shown.slice(blocks.length)) node.remove();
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
 * @param {Block} block
 * @param {Links} links
 * @returns {HTMLElement}
 */
function draw(block, links) {
  const drawAll = (/** @type {Block[]} */ blocks) => blocks.map((inner) => draw(inner, links));
  switch (block.type) {
    case "paragraph":
      return appendInline(create("p"), block.text, links);
    case "heading":
      return appendInline(create(`h${block.level}`), block.text, links);
    case "code":
      return create("pre", [create("code", [block.text])]);
    case "rule":
      return create("hr");
    case "quote":
      return create("blockquote", drawAll(block.blocks));
    case "list": {
      const items = block.items.map(({ isDone, blocks }) => listItem(isDone, drawAll(blocks)));
      return block.start === null ? create("ul", items) : Object.assign(create("ol", items), { start: block.start });
    }
    case "table":
      return table(block.rows, block.alignments, links);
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
 * @param {string[][]} rows
 * @param {string[]} alignments
 * @param {Links} links
 */
function table(rows, alignments, links) {
  const [head, ...body] = rows.map((row, index) => {
    const cells = alignments.map((alignment, column) => {
      const cell = appendInline(create(index ? "td" : "th"), row[column] ?? "", links);
      if (alignment) cell.style.textAlign = alignment;
      return cell;
    });
    return create("tr", cells);
  });
  return create("table", [create("thead", [head]), create("tbody", body)]);
}
