// Draws the blocks that the back end makes of an answer. Only the tail is ever drawn again.

import { button, h } from "./dom.js";
import { t } from "./language.js";

/** Code is laid out in runs of so many parts, so that a new line costs the same in any block. */
const PARTS_IN_RUN = 200;

/**
 * @typedef {object} Place Where the next block goes.
 * @property {{node: HTMLElement, list?: HTMLElement}[]} open
 * @property {HTMLElement} [code]
 * @typedef {<T extends HTMLElement>(parent: Element, child: T) => T} Append
 */

export class Markdown {
  root = h("div", "markdown");
  /** @type {Place} */
  #place = { open: [] };
  /** @type {HTMLElement[]} */
  #tail = [];

  /** @param {Block[]} blocks */
  add(blocks) {
    this.setTail([]);
    for (const block of blocks) this.#draw(block, this.#place, (parent, child) => parent.appendChild(child));
  }

  /** @param {Block[]} blocks */
  setTail(blocks) {
    for (const node of this.#tail.splice(0)) node.remove();
    const place = { ...this.#place, open: [...this.#place.open] };
    for (const block of blocks) {
      this.#draw(block, place, (parent, child) => {
        this.#tail.push(child);
        return parent.appendChild(child);
      });
    }
  }

  /**
   * @param {Block} block
   * @param {Place} place
   * @param {Append} append
   */
  #draw(block, place, append) {
    const parent = enter(block.containers ?? [], place, this.root, append);
    if (block.kind !== "code") return void append(parent, leaf(block));
    if (!block.continues || !place.code) {
      const code = (place.code = h("code"));
      const copy = button(t("Copy"), () => navigator.clipboard.writeText(code.textContent ?? ""), {
        className: "quiet",
      });
      append(parent, h("figure", "code", h("figcaption", {}, block.language, copy), h("pre", {}, code)));
    }
    let run = place.code.lastElementChild;
    if (!run || (run.childElementCount >= PARTS_IN_RUN && run.lastChild?.textContent?.endsWith("\n"))) {
      run = append(place.code, h("span", "run"));
    }
    append(
      run,
      h(
        "span",
        {},
        block.tokens.map(({ kind, text }) => (kind ? h("span", `t-${kind}`, text) : text)),
      ),
    );
  }
}

/**
 * Opens the quotes and lists that a block lies in, and gives the innermost.
 * @param {Container[]} containers
 * @param {Place} place
 * @param {HTMLElement} parent
 * @param {Append} append
 */
function enter(containers, { open }, parent, append) {
  containers.forEach(({ kind, is_new, is_first, number }, depth) => {
    if (kind === "quote" && (is_new || !open[depth])) {
      open.splice(depth, Infinity, { node: append(parent, h("blockquote")) });
    } else if (is_new || !open[depth]) {
      const hasNumber = typeof number === "number";
      const list = (!is_first && open[depth]?.list) || append(parent, hasNumber ? h("ol") : h("ul"));
      open.splice(depth, Infinity, { node: append(list, h("li", hasNumber ? { value: number } : {})), list });
    }
    parent = open[depth].node;
  });
  open.length = containers.length;
  return parent;
}

/**
 * @param {Block} block
 * @returns {HTMLElement}
 */
function leaf(block) {
  switch (block.kind) {
    case "heading":
      return h(block.level <= 2 ? "h3" : "h4", {}, block.spans.map(inline));
    case "paragraph":
      return h("p", block.continues ? "more" : {}, block.spans.map(inline));
    case "table": {
      /** @type {(tag: "th" | "td", cells: Span[][]) => HTMLElement} */
      const row = (tag, cells) =>
        h(
          "tr",
          {},
          cells.map((cell, at) => h(tag, block.align[at], cell.map(inline))),
        );
      const body = h(
        "tbody",
        {},
        block.rows.map((cells) => row("td", cells)),
      );
      return h("div", "table", h("table", {}, h("thead", {}, row("th", block.head)), body));
    }
    default:
      return h("hr");
  }
}

/** @param {Span} span */
function inline(span) {
  /** @type {Child} */
  let node = span.text;
  if (span.code) node = h("code", {}, node);
  if (span.strong) node = h("strong", {}, node);
  if (span.emphasis) node = h("em", {}, node);
  if (span.struck) node = h("s", {}, node);
  if (span.link && /^(https?|mailto):/i.test(span.link)) {
    node = h("a", { href: span.link, title: span.link, target: "_blank", rel: "noopener noreferrer" }, node);
  }
  return node;
}
