/**
 * The text within a block. A mark goes in as plain text, and becomes an element when its partner turns up.
 *
 * @import { Links } from "./blocks.js"
 * @typedef {{mark: string, node: Text, end: number, isTwoFaced?: boolean}} Opener `end` is where its content starts.
 */

const PROTOCOLS = ["http:", "https:", "mailto:"];
const MAX_OPENERS = 32;
const MAX_MARK_LENGTH = 6;
const TOKEN =
  /\\[!-/:-@[-`{-~]|\\?\n|`+|\*+|_+|~+|!?\[|\]|&#?\w{1,32};|<(?:https?|mailto):[^\s<>]+>|\bhttps?:\/\/(?:[^\s<>()[\]`]|\([^\s()]*\))+/g;
const TARGET = /\( *(?:<([^<>\n]*)>|((?:[^\s()]|\([^\s()]*\)){0,2000}))(?: +(?:"[^"]{0,500}"|'[^']{0,500}'))? *\)/y;
const LABEL = /\[([^[\]]{0,200})\]/y;

/**
 * @param {HTMLElement} parent
 * @param {string} text
 * @param {Links} links
 */
export function appendInline(parent, text, links) {
  new Writer(parent, text, links).write();
  parent.normalize();
  return parent;
}

class Writer {
  at = 0;
  /** @type {Opener[]} */
  openers = [];

  /**
   * @param {HTMLElement} parent
   * @param {string} text
   * @param {Links} links
   */
  constructor(parent, text, links) {
    this.parent = parent;
    this.text = text;
    this.links = links;
  }

  write() {
    for (let match = this.#find(TOKEN); match; match = this.#find(TOKEN)) {
      const [token] = match;
      this.parent.append(this.text.slice(this.at, match.index));
      this.at = match.index + token.length;
      if (token.endsWith("\n")) this.parent.append(document.createElement("br"));
      else if (token[0] === "\\") this.parent.append(token[1]);
      else if (token[0] === "&") this.parent.append(decodeEntity(token));
      else if (token[0] === "`") this.#code(token);
      else if (token.endsWith("[")) this.#open(token);
      else if (token === "]") this.#closeBracket();
      else if ("*_~".includes(token[0])) this.#emphasis(token);
      else this.#address(token);
    }
    this.parent.append(this.text.slice(this.at));
  }

  /** @param {RegExp} pattern */
  #find(pattern) {
    pattern.lastIndex = this.at;
    return pattern.exec(this.text);
  }

  /**
   * @param {string} mark
   * @param {boolean} [isTwoFaced] It could close as well as open.
   */
  #open(mark, isTwoFaced) {
    const node = this.parent.appendChild(new Text(mark));
    if (this.openers.push({ mark, node, end: this.at, isTwoFaced }) > MAX_OPENERS) this.openers.shift();
  }

  /**
   * @param {Text} node
   * @param {HTMLElement} element Takes all that follows the node.
   */
  #wrapAfter(node, element) {
    while (node.nextSibling) element.append(node.nextSibling);
    this.parent.append(element);
  }

  /** @param {string} ticks */
  #code(ticks) {
    const end = ticks.length <= MAX_MARK_LENGTH && this.#find(new RegExp(`(?<!\`)${ticks}(?!\`)`, "g"));
    if (!end) return this.parent.append(ticks);
    const content = this.text.slice(this.at, end.index).replaceAll("\n", " ");
    this.parent.appendChild(document.createElement("code")).append(content.replace(/^ (.+) $/, "$1"));
    this.at = end.index + ticks.length;
  }

  /** @param {string} token */
  #address(token) {
    const isBracketed = token.startsWith("<");
    const address = isBracketed ? token.slice(1, -1) : token.replace(/[.,:;!?'"*_~]{1,8}$/, "");
    if (!isBracketed) this.at -= token.length - address.length;
    this.parent.appendChild(linkTo(address)).append(address);
  }

  /** An image becomes a link: loading it would tell its server what the address says. */
  #closeBracket() {
    const index = this.openers.findLastIndex(({ mark }) => mark.endsWith("["));
    if (index < 0) return this.parent.append("]");
    const { node, end } = this.openers[index];
    const target = this.#find(TARGET);
    const label = target ? null : this.#find(LABEL);
    const name = label?.[1] || this.text.slice(end, this.at - 1);
    const address = target ? (target[1] ?? target[2]) : this.links.get(name.toLowerCase());
    this.openers.splice(index, address === undefined ? 1 : MAX_OPENERS);
    if (address === undefined) return this.parent.append("]");
    this.at += (target ?? label)?.[0].length ?? 0;
    const link = linkTo(address);
    this.#wrapAfter(node, link);
    node.remove();
    for (const inner of link.querySelectorAll("a")) inner.replaceWith(...inner.childNodes);
    if (!link.textContent) link.append(address);
  }

  /** @param {string} mark */
  #emphasis(mark) {
    const [before, after] = [this.text[this.at - mark.length - 1], this.text[this.at]].map(weightOf);
    const isInWord = mark[0] === "_" && before === 2 && after === 2;
    if (isInWord || mark.length > MAX_MARK_LENGTH || (mark[0] === "~" && mark !== "~~"))
      return this.parent.append(mark);
    const [canOpen, canClose] = [after > 0 && after >= before, before > 0 && before >= after];
    // CommonMark's rule of three, which keeps "*a**b**c*" whole.
    const fits = (/** @type {Opener} */ { mark: other, isTwoFaced }) =>
      other[0] === mark[0] && !((canOpen || isTwoFaced) && (other.length + mark.length) % 3 === 0 && mark.length % 3);
    let left = mark;
    while (canClose && left) {
      const index = this.openers.findLastIndex(fits);
      if (index < 0) break;
      const { node } = this.openers[index];
      const used = Math.min(node.length, left.length, 2);
      this.#wrapAfter(node, document.createElement(mark === "~~" ? "s" : used === 2 ? "strong" : "em"));
      node.deleteData(0, used);
      left = left.slice(used);
      this.openers.length = index + (node.length ? 1 : 0);
    }
    if (left && canOpen) this.#open(left, canClose);
    else this.parent.append(left);
  }
}

/**
 * A mark leans towards its heavier neighbour. Scripts that are written without spaces weigh as punctuation does.
 * @param {string | undefined} character
 */
function weightOf(character = " ") {
  if (/\s/.test(character)) return 0;
  return /[\p{P}\p{S}\p{Cs}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u.test(character) ? 1 : 2;
}

/** @param {string} entity */
function decodeEntity(entity) {
  const decoder = document.createElement("textarea");
  decoder.innerHTML = entity;
  return decoder.value;
}

/** @param {string} address */
function linkTo(address) {
  const url = URL.parse(address);
  if (!url || !PROTOCOLS.includes(url.protocol)) return document.createElement("span");
  const properties = { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer" };
  return Object.assign(document.createElement("a"), properties);
}
