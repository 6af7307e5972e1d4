// Builds elements. Strings only ever become text, and the page's policy forbids markup from strings.

import { t } from "./language.js";

// eslint-disable-next-line no-control-regex
const HIDDEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)/g;

/**
 * Shows the characters that could hide or reorder text, as in a command that waits for approval.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(HIDDEN, (it) => `\\u{${it.charCodeAt(0).toString(16)}}`);
}

/** @param {Child[]} children */
function nodes(children) {
  return children.flatMap((it) => (typeof it === "string" ? visible(it) : it || []));
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Partial<HTMLElementTagNameMap[T]>} properties A string is the class.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/** @param {Element} element */
function controls(element) {
  /** @type {NodeListOf<HTMLElement>} */
  const all = element.querySelectorAll("a[href], button, input, select, summary, textarea");
  return [...all].filter((it) => it.tabIndex >= 0 && !it.matches(":disabled") && it.checkVisibility());
}

/**
 * If the focus was inside, it goes to the control that now stands in that place.
 * @template {Element} T
 * @param {T} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hasFocus =
    focused instanceof HTMLElement && focused !== /** @type {Element} */ (element) && element.contains(focused);
  const at = hasFocus ? controls(element).indexOf(focused) : -1;
  element.replaceChildren();
  for (const node of nodes(children.flat())) element.append(node);
  if (hasFocus) {
    const now = controls(element);
    (focused.isConnected ? focused : (now[at] ?? now.at(-1)))?.focus({ preventScroll: true });
  }
  return element;
}

/**
 * It does nothing while `action` runs, and a failure of that is shown to the user.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Partial<HTMLButtonElement>} properties
 */
export function button(label, action, properties = {}) {
  const element = h("button", { type: "button", ...properties }, label);
  // What the first click or key has done may have put another button under the second.
  element.onkeydown = (event) => void (event.repeat && event.key === "Enter" && event.preventDefault());
  element.onclick = async (event) => {
    if (event.detail > 1 || element.ariaBusy) return;
    const around = event.composedPath();
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
    keepFocusNear(around);
  };
  return element;
}

/** @param {EventTarget[]} around A control that may have gone, and what held it, from the inside out. */
function keepFocusNear(around) {
  const focused = document.activeElement;
  if (!document.hasFocus() || (focused !== document.body && focused?.checkVisibility())) return;
  for (const holder of around) {
    const nearest = holder instanceof Element && controls(holder)[0];
    if (nearest) return nearest.focus({ preventScroll: true });
  }
}

/**
 * @param {string} label
 * @param {[string, string][]} choices Each value with its text.
 * @param {string} chosen
 * @param {(value: string) => unknown} action It gives `false` to keep the old choice.
 */
export function select(label, choices, chosen, action) {
  const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]];
  const options = all.map(([value, text]) => h("option", { value }, text));
  const element = h("select", { ariaLabel: label, title: label }, options);
  element.value = chosen;
  element.onchange = () =>
    attempt(async () => {
      const value = element.value;
      element.value = chosen;
      if ((await action(value)) !== false) element.value = chosen = value;
    });
  return element;
}

/**
 * Something folded, whose contents are made when it is first opened.
 * @param {string} className
 * @param {Child | Child[]} summary
 * @param {() => Child | Child[]} contents
 */
export function folded(className, summary, contents, open = false) {
  const body = h("div", "body");
  const details = h("details", { className, open }, h("summary", {}, summary), body);
  if (open) fill(body, contents());
  else details.addEventListener("toggle", () => fill(body, contents()), { once: true });
  return details;
}

/** @param {unknown} value */
export function json(value) {
  return h("pre", "text", JSON.stringify(value, null, 2));
}

export const toasts = h("div", { className: "toasts", role: "alert" });

/** @param {string} text */
export function toast(text) {
  const close = button(t("Dismiss"), () => toasts.replaceChildren(), { className: "quiet" });
  fill(toasts, h("div", "toast", h("span", {}, text), close));
}

/** @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(error instanceof Error ? error.message : String(error));
  }
}

/**
 * Gives the label of the button that closed it.
 * @param {string} title
 * @param {Child | Child[]} contents
 * @param {string[]} labels The first has the focus, and is also what Escape means.
 * @returns {Promise<string>}
 */
export function modal(title, contents, labels) {
  const dialog = h("dialog", { ariaLabel: title });
  const buttons = labels.map((label, at) => button(label, () => dialog.close(label), { autofocus: at === 0 }));
  document.body.append(fill(dialog, h("h2", {}, title), h("div", "scroll", contents), h("div", "actions", buttons)));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue || labels[0]);
    };
  });
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} number */
export function compact(number) {
  return COMPACT.format(number).replace("K", "k");
}

/** @param {Usage} usage */
export function tokens({ input_tokens, output_tokens, cached_tokens, cost, cost_is_partial }) {
  const cached = cached_tokens === undefined ? "" : t(" ({n} cached)", { n: compact(cached_tokens) });
  const price =
    cost === undefined ? "" : `, $${cost.toFixed(4)}${cost_is_partial ? t(" plus requests with no price") : ""}`;
  return (
    t("{input} tokens in{cached}, {output} out", {
      input: compact(input_tokens),
      cached,
      output: compact(output_tokens),
    }) + price
  );
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {number} milliseconds */
export function when(milliseconds) {
  const date = new Date(milliseconds);
  const isToday = date.toDateString() === new Date().toDateString();
  return h("time", { dateTime: date.toISOString(), title: date.toString() }, (isToday ? TIME : DAY).format(date));
}
