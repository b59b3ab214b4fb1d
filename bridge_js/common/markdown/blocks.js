/**
 * Splits Markdown into blocks: CommonMark's, less raw HTML, plus GitHub's tables and task lists.
 *
 * @typedef {{type: "paragraph", text: string}
 *   | {type: "heading", level: number, text: string}
 *   | {type: "code", language: string, text: string, isClosed: boolean}
 *   | {type: "rule"}
 *   | {type: "quote", blocks: Block[]}
 *   | {type: "list", start: number | null, items: {isDone: boolean | null, blocks: Block[]}[]}
 *   | {type: "table", alignments: string[], rows: string[][]}} Block
 * @typedef {Map<string, string>} Links Addresses by their lower-case label.
 */

const MAX_DEPTH = 16;
const MAX_COLUMNS = 64;
const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)/;
const HEADING = /^ {0,3}(#{1,6})(?: |$)/;
const UNDERLINE = /^ {0,3}(=+|-+) *$/;
const RULE = /^ {0,3}([-*_]) *\1 *\1(?:\1| )*$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^ {0,3}(?:([-*+])|(\d{1,9})([.)]))(?: {1,4}(?! )| |$)/;
const INDENTED = /^ {4}/;
const TASK = /^\[([ xX])\] /;
const DEFINITION = /^ {0,3}\[([^\]^][^\]]*)\]: *(\S+)(?: +["'(].*)? *$/;

/** @param {string} text */
export function parseBlocks(text) {
  /** @type {Links} */
  const links = new Map();
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^\t+/, (tabs) => "    ".repeat(tabs.length)));
  return { blocks: new Reader(lines, links, 0).blocks(), links };
}

class Reader {
  at = 0;

  /**
   * @param {string[]} lines
   * @param {Links} links
   * @param {number} depth
   */
  constructor(lines, links, depth) {
    this.lines = lines;
    this.links = links;
    this.depth = depth;
  }

  /** @returns {Block[]} */
  blocks() {
    if (this.depth >= MAX_DEPTH) return [{ type: "paragraph", text: this.lines.join("\n") }];
    const blocks = [];
    while (this.at < this.lines.length) {
      const line = this.lines[this.at];
      const definition = DEFINITION.exec(line);
      if (definition) this.links.set(definition[1].toLowerCase(), definition[2]);
      if (definition || !line.trim()) this.at++;
      else blocks.push(this.#block(line));
    }
    return blocks;
  }

  /**
   * @param {string} line
   * @returns {Block}
   */
  #block(line) {
    const [fence, heading] = [FENCE.exec(line), HEADING.exec(line)];
    if (fence) return this.#fenced(fence);
    if (heading) {
      this.at++;
      const text = line.slice(heading[0].length).trim();
      return { type: "heading", level: heading[1].length, text: text.replace(/ #+$/, "") };
    }
    if (RULE.test(line)) return (this.at++, { type: "rule" });
    if (QUOTE.test(line)) return this.#quote();
    if (ITEM.test(line)) return this.#list();
    if (INDENTED.test(line)) {
      const lines = this.#takeWhile((next) => INDENTED.test(next) || !next.trim()).map((next) => next.slice(4));
      return { type: "code", language: "", text: lines.join("\n").trimEnd(), isClosed: true };
    }
    return this.#isTable() ? this.#table() : this.#paragraph();
  }

  /** @param {(line: string) => unknown} isWanted */
  #takeWhile(isWanted) {
    const start = this.at;
    while (this.at < this.lines.length && isWanted(this.lines[this.at])) this.at++;
    return this.lines.slice(start, this.at);
  }

  /** @param {string[]} lines */
  #nested(lines) {
    return new Reader(lines, this.links, this.depth + 1).blocks();
  }

  /**
   * @param {RegExpExecArray} fence
   * @returns {Block}
   */
  #fenced([, indent, marker, language]) {
    this.at++;
    const isEnd = (/** @type {string} */ line) => line.trim().startsWith(marker) && /^ {0,3}(`+|~+)\s*$/.test(line);
    const lines = this.#takeWhile((line) => !isEnd(line)).map((line) => outdent(line, indent.length));
    return { type: "code", language, text: lines.join("\n"), isClosed: this.at++ < this.lines.length };
  }

  /** @returns {Block} */
  #quote() {
    const lines = this.#takeWhile((line) => QUOTE.test(line) || continuesText(line));
    return { type: "quote", blocks: this.#nested(lines.map((line) => line.replace(QUOTE, ""))) };
  }

  /** @returns {Block} */
  #list() {
    const markerAt = () => (RULE.test(this.lines[this.at] ?? "") ? null : ITEM.exec(this.lines[this.at] ?? ""));
    const first = /** @type {RegExpExecArray} */ (markerAt());
    const items = [];
    for (let marker = markerAt(); marker && marker[1] === first[1] && marker[3] === first[3]; marker = markerAt()) {
      const width = marker[0].length;
      const opening = this.lines[this.at++].slice(width);
      // People and models indent a sublist by two spaces under "1. " too, where CommonMark wants three.
      const isInside = (/** @type {string} */ line) => indentOf(line) >= indentOf(marker?.[0] ?? "") + 2;
      const rest = this.#takeWhile(
        (line) =>
          !line.trim() || isInside(line) || (this.lines[this.at - 1].trim() && !ITEM.test(line) && continuesText(line)),
      );
      const task = TASK.exec(opening);
      const lines = [opening.replace(TASK, ""), ...rest.map((line) => outdent(line, width))];
      items.push({ isDone: task && task[1] !== " ", blocks: this.#nested(lines) });
    }
    return { type: "list", start: first[2] ? Number(first[2]) : null, items };
  }

  #isTable() {
    const [head, divider] = [this.lines[this.at], this.lines[this.at + 1]];
    if (!head.includes("|") || !divider?.includes("|")) return false;
    const marks = cellsOf(divider);
    const isDivider = marks.length <= MAX_COLUMNS && marks.every((mark) => /^:?-+:?$/.test(mark));
    return isDivider && marks.length === cellsOf(head).length;
  }

  /** @returns {Block} */
  #table() {
    const [head, marks] = [cellsOf(this.lines[this.at++]), cellsOf(this.lines[this.at++])];
    const alignments = marks.map((mark) => (mark.endsWith(":") ? (mark.startsWith(":") ? "center" : "right") : ""));
    return { type: "table", alignments, rows: [head, ...this.#takeWhile(continuesText).map(cellsOf)] };
  }

  /** @returns {Block} */
  #paragraph() {
    const first = this.lines[this.at++];
    const rest = this.#takeWhile((line) => continuesText(line) && !UNDERLINE.test(line) && !this.#isTable());
    const text = [first, ...rest].map((line) => line.trim()).join("\n");
    const underline = UNDERLINE.exec(this.lines[this.at] ?? "");
    if (!underline) return { type: "paragraph", text };
    this.at++;
    return { type: "heading", level: underline[1].startsWith("=") ? 1 : 2, text };
  }
}

/**
 * A sentence may wrap just before "2024.", so only a list that starts at 1 breaks in.
 * @param {string} line
 */
function continuesText(line) {
  const item = ITEM.exec(line);
  const startsList = item && Number(item[2] ?? 1) === 1;
  return line.trim() && !startsList && ![FENCE, HEADING, RULE, QUOTE].some((start) => start.test(line));
}

/** @param {string} line */
function indentOf(line) {
  return line.length - line.trimStart().length;
}

/**
 * @param {string} line
 * @param {number} width
 */
function outdent(line, width) {
  return line.slice(Math.min(width, indentOf(line)));
}

/** @param {string} line */
function cellsOf(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}
