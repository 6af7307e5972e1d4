// A form that tries a provider, and sets it up if it works.

import { api, forgetModels } from "./api.js";
import { button, fill, h } from "./dom.js";
import { t } from "./language.js";

/** The name of a server that is given by its address. */
const SERVER = "server";
const LOCAL = "local";

/** @param {string[]} services */
export function providerForm(services) {
  // Nothing is chosen at first, so that no key goes to a company by default.
  const choices = [
    ["", t("Choose…")],
    ...services.map((name) => [name, name]),
    [SERVER, t("A server of my own, by its address")],
    [LOCAL, t("The built-in model")],
  ];
  const provider = h(
    "select",
    { ariaLabel: t("Provider") },
    choices.map(([value, text]) => h("option", { value }, text)),
  );
  const url = h("input", { ariaLabel: t("Address"), placeholder: "http://localhost:11434", spellcheck: false });
  const key = h("input", { ariaLabel: t("Key"), type: "password", autocomplete: "off" });
  const rows = [h("label", {}, t("Address"), url), h("label", {}, t("Key"), key)];
  const said = h("p", { className: "muted", role: "status" });

  const save = async () => {
    const isServer = provider.value === SERVER;
    if (isServer && !url.value.trim()) return url.focus();
    fill(said, t("Trying it…")).className = "muted";
    try {
      /** @type {{model: string, notices: string[]}} */
      const { model, notices } = await api("POST", "login", {
        provider: provider.value,
        url: isServer ? url.value.trim() : undefined,
        key: key.value || undefined,
      });
      key.value = "";
      fill(said, [t("Oriel will use {model}.", { model }), ...notices].join(" "));
      forgetModels();
      dispatchEvent(new Event("settings"));
    } catch (error) {
      fill(said, error instanceof Error ? error.message : String(error)).className = "error";
    }
  };
  const submit = button(t("Try it and save"), save, { className: "primary" });
  const adjust = () => {
    rows[0].hidden = provider.value !== SERVER;
    rows[1].hidden = ["", LOCAL].includes(provider.value);
    submit.hidden = provider.value === "";
    key.value = "";
    key.placeholder = provider.value === SERVER ? t("If it needs one") : "";
    const local = t("It runs on this machine, slowly and often wrongly. Its first use downloads 6.2 GB.");
    fill(said, provider.value === LOCAL && local).className = "muted";
  };
  provider.onchange = adjust;
  adjust();
  for (const field of [url, key])
    field.onkeydown = (it) => void (it.key === "Enter" && !it.isComposing && submit.click());
  return h("div", "provider", h("label", {}, t("Provider"), provider), rows, submit, said);
}
