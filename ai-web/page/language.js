// The page's texts in the user's language. The English text is the key.

import { kept } from "./storage.js";
import { messages as chinese } from "./zh-CN.js";

// An editor that shows the page says which language it wants.
const wanted = document.documentElement.dataset.language ?? kept("language") ?? navigator.language;

export const language = /^zh\b/i.test(wanted) ? "zh-CN" : "en";
document.documentElement.lang = language;

/**
 * Each `{name}` in `text` is filled in from `values`.
 * @param {string} text
 * @param {Record<string, string | number>} values
 */
export function t(text, values = {}) {
  const own = language === "zh-CN" && Object.hasOwn(chinese, text) ? chinese[text] : text;
  return own.replace(/\{(\w+)\}/g, (whole, name) => String(values[name] ?? whole));
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  const plural = language === "en" && number !== 1 ? "s" : "";
  return t(`{n} ${noun}`, { n: number.toLocaleString("en") }) + plural;
}
