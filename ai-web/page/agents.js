// A card for each agent, with the user's choices for it.

import { api } from "./api.js";
import { attempt, h, select } from "./dom.js";
import { t } from "./language.js";
import { modelMenu } from "./model-menu.js";

/**
 * @param {Agent} agent
 * @param {Models} models
 */
export function agentCard(agent, models) {
  /** @param {object} choice */
  const save = async (choice) => {
    /** @type {{agents: Agent[]}} */
    const { agents } = await api("PATCH", `agents/${encodeURIComponent(agent.id)}`, choice);
    const next = agentCard(agents.find((it) => it.id === agent.id) ?? agent, models);
    const focused = document.activeElement?.ariaLabel;
    card.replaceWith(next);
    [...next.querySelectorAll("select"), ...next.querySelectorAll("input")]
      .find((it) => it.ariaLabel === focused)
      ?.focus();
  };
  const toggle = h("input", {
    type: "checkbox",
    role: "switch",
    checked: agent.enabled,
    ariaLabel: t("Use {agent}", { agent: agent.id }),
  });
  toggle.onchange = () =>
    attempt(() => save({ enabled: toggle.checked }).finally(() => (toggle.checked = agent.enabled)));

  /** @type {(ids: string[]) => [string, string][]} */
  const choices = (ids) => ids.map((id) => [id, id]);
  const model = modelMenu(
    t("Model of {agent}", { agent: agent.id }),
    models,
    agent.model ?? "",
    (it) => save({ model: it || null }),
    [["", t("Default")]],
  );
  const uses = Object.entries(agent.models).map(([purpose, ids]) => `${ids[0] ?? t("none")} (${purpose})`);
  const [system] = agent.prompts;
  const variant = select(
    t("System prompt of {agent}", { agent: agent.id }),
    [["", t("Default")], ...choices([system, ...agent.variants])],
    agent.variant ?? "",
    (it) => save({ variant: it || null }),
  );
  /** @param {string[]} names */
  const badges = (names) => names.map((name) => h("span", "badge", name));
  /** @type {[string, Child[]][]} */
  const rows = [
    [t("In force"), badges(uses)],
    [t("Your choice"), [model]],
    [t("Variant"), agent.variants.length > 0 ? [variant] : []],
    [
      t("Prompts"),
      agent.prompts.map((id) => h("a", { href: `#/configuration/${encodeURIComponent(id)}`, className: "badge" }, id)),
    ],
    [t("Variables"), badges(agent.variables)],
    [t("Tools"), badges(agent.tools)],
  ];
  /** @type {HTMLElement} */
  const card = h(
    "section",
    `card agent${agent.enabled ? "" : " off"}`,
    h("div", "bar", h("h3", {}, agent.id), toggle),
    h("p", "muted", agent.description),
    h(
      "dl",
      {},
      rows.flatMap(([name, values]) => (values.length > 0 ? [h("dt", {}, name), h("dd", "chips", values)] : [])),
    ),
  );
  return card;
}
