// The frame of the page: three tabs, chosen by the address.

import { api, forgetModels, takeToken } from "./api.js";
import { Chat } from "./chat.js";
import { Configuration } from "./configuration.js";
import { attempt, button, fill, h, toasts } from "./dom.js";
import { History } from "./history.js";
import { language, t } from "./language.js";
import { keep, kept } from "./storage.js";

const TITLES = { chat: t("Chat"), history: t("History"), configuration: t("Configuration") };

function themeButton() {
  const root = document.documentElement;
  root.style.colorScheme = kept("theme") ?? "";
  const toggle = () => {
    const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.style.colorScheme = (root.style.colorScheme || usual) === "dark" ? "light" : "dark";
    keep("theme", root.style.colorScheme);
  };
  const label = t("Switch between light and dark");
  return button("◐", toggle, { className: "quiet icon look", title: label, ariaLabel: label });
}

/** It is in the language that it switches to. */
function languageButton() {
  const [lang, sign, label] = language === "en" ? ["zh-CN", "中", "简体中文"] : ["en", "En", "English"];
  const toggle = () => {
    keep("language", lang);
    location.reload();
  };
  return button(sign, toggle, { className: "quiet icon look", title: label, ariaLabel: label, lang });
}

/** @param {Status} status */
function start(status) {
  const chat = new Chat(status);
  /** @type {Record<string, View>} */
  const views = { chat, history: new History(), configuration: new Configuration(status) };
  const tabs = Object.entries(TITLES).map(([name, title]) => h("a", { href: `#/${name}`, id: `tab-${name}` }, title));
  const folder = status.workspace.split(/[\\/]/).pop() ?? "";
  document.title = `${folder} · Oriel`;
  const header = h(
    "header",
    "top",
    h("span", "brand", h("img", { src: "icon.svg", alt: "" }), h("b", {}, "Oriel")),
    h("nav", { ariaLabel: t("Sections") }, tabs),
    h("span", { className: "folder", title: status.workspace }, folder),
    h("span", "looks", languageButton(), themeButton()),
  );
  const warnings = h("div");
  /** @param {Status} now */
  const update = (now) => {
    fill(
      warnings,
      now.warnings.map((text) => h("p", "banner", text)),
    );
    return chat.setStatus(now);
  };
  update(status);
  // The user may have changed the settings in another window.
  addEventListener("focus", forgetModels);
  for (const name of ["focus", "settings"]) addEventListener(name, () => api("GET", "status").then(update, () => {}));
  fill(
    document.body,
    header,
    warnings,
    h(
      "main",
      {},
      Object.values(views).map((it) => it.root),
    ),
    toasts,
  );

  const route = () => {
    if (takeToken()) return location.reload();
    const [path, query] = location.hash.slice(2).split("?");
    const [given, ...rest] = path.split("/");
    const name = Object.hasOwn(views, given) ? given : "chat";
    for (const [other, view] of Object.entries(views)) {
      view.root.hidden = other !== name;
      if (other !== name) view.hide?.();
    }
    for (const tab of tabs) tab.ariaCurrent = tab.id === `tab-${name}` ? "page" : null;
    return attempt(() => views[name].show(rest.map(decodeURIComponent), new URLSearchParams(query)));
  };
  onhashchange = () => {
    toasts.replaceChildren();
    return route();
  };
  return route();
}

takeToken();
try {
  await start(await api("GET", "status"));
} catch (error) {
  const why = error instanceof Error ? error.message : String(error);
  fill(document.body, h("main", {}, h("div", "empty", h("h1", {}, "Oriel"), h("p", {}, why))));
  onhashchange = () => takeToken() && location.reload();
}
