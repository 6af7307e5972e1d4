// Builds elements. Strings only ever become text, and the page's policy forbids markup from strings.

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

/**
 * @template {Element} T
 * @param {T} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const node of nodes(children.flat())) element.append(node);
  return element;
}

/**
 * A failure of `action` is shown to the user.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Partial<HTMLButtonElement>} properties
 */
export function button(label, action, properties = {}) {
  return h("button", { type: "button", onclick: () => attempt(action), ...properties }, label);
}

/**
 * @param {string} label
 * @param {[string, string][]} choices Each value with its text.
 * @param {string} chosen
 * @param {(value: string) => unknown} action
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
      await action(value);
      element.value = chosen = value;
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
  const close = button("Dismiss", () => toasts.replaceChildren(), { className: "quiet" });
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

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {Usage} usage */
export function tokens({ input_tokens, output_tokens, cached_tokens, cost, cost_is_partial }) {
  const cached = cached_tokens === undefined ? "" : ` (${compact(cached_tokens)} cached)`;
  const price =
    cost === undefined ? "" : `, $${cost.toFixed(4)}${cost_is_partial ? " plus requests with no price" : ""}`;
  return `${compact(input_tokens)} tokens in${cached}, ${compact(output_tokens)} out${price}`;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {number} milliseconds */
export function when(milliseconds) {
  const date = new Date(milliseconds);
  const isToday = date.toDateString() === new Date().toDateString();
  return h("time", { dateTime: date.toISOString(), title: date.toString() }, (isToday ? TIME : DAY).format(date));
}

/**
 * What the user has typed and not sent, kept across a reload.
 * @param {string} key
 * @param {string | null} text
 */
export function keepDraft(key, text) {
  try {
    if (text === null) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, text);
  } catch {
    // The store is full or switched off. The text is still in its box.
  }
}

/** @param {string} key */
export function draft(key) {
  try {
    return sessionStorage.getItem(key);
  } catch {
    return null;
  }
}
