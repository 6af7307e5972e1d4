// A menu of models, which asks before it picks one that has to be downloaded.

import { h, modal, select } from "./dom.js";
import { t } from "./language.js";

/**
 * @param {string} label
 * @param {Models} known
 * @param {string} chosen
 * @param {(id: string) => unknown} action
 * @param {[string, string][]} before Choices that are no models.
 */
export function modelMenu(label, { models, downloads }, chosen, action, before = []) {
  const size = (/** @type {string} */ id) => `${(downloads[id] / 1000).toFixed(1)} GB`;
  /** @type {[string, string][]} */
  const choices = models.map((id) => [
    id,
    downloads[id] ? t("{model} ({size} to download)", { model: id, size: size(id) }) : id,
  ]);
  return select(label, [...before, ...choices], chosen, async (id) => {
    if (downloads[id]) {
      const text = t("The first message to {model} downloads {size}.", { model: id, size: size(id) });
      const labels = [t("Cancel"), t("Use it")];
      if ((await modal(t("Use a built-in model?"), h("p", {}, text), labels)) === labels[0]) return false;
    }
    return action(id);
  });
}
