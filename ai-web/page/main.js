// The frame of the page: three tabs, chosen by the address.

import { api, takeToken } from "./api.js";
import { Chat } from "./chat.js";
import { Configuration } from "./configuration.js";
import { attempt, button, draft, fill, h, keepDraft, toasts } from "./dom.js";
import { History } from "./history.js";

const TITLES = { chat: "Chat", history: "History", configuration: "Configuration" };

function themeButton() {
  const root = document.documentElement;
  root.style.colorScheme = draft("theme") ?? "";
  const toggle = () => {
    const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.style.colorScheme = (root.style.colorScheme || usual) === "dark" ? "light" : "dark";
    keepDraft("theme", root.style.colorScheme);
  };
  const label = "Switch between light and dark";
  return button("◐", toggle, { className: "quiet icon", title: label, ariaLabel: label });
}

/** @param {Status} status */
function start(status) {
  /** @type {Record<string, View>} */
  const views = { chat: new Chat(status), history: new History(), configuration: new Configuration() };
  const tabs = Object.entries(TITLES).map(([name, title]) => h("a", { href: `#/${name}`, id: `tab-${name}` }, title));
  const folder = status.workspace.split(/[\\/]/).pop() ?? "";
  document.title = `${folder} · Oriel`;
  const header = h(
    "header",
    "top",
    h("span", "brand", h("img", { src: "icon.svg", alt: "" }), h("b", {}, "Oriel")),
    h("nav", { ariaLabel: "Sections" }, tabs),
    h("span", { className: "folder", title: status.workspace }, folder),
    themeButton(),
  );
  const warnings = h("div");
  /** @param {Status} now */
  const warn = (now) =>
    fill(
      warnings,
      now.warnings.map((text) => h("p", "banner", text)),
    );
  warn(status);
  // The user may have changed the settings in another window.
  for (const name of ["focus", "settings"]) addEventListener(name, () => api("GET", "status").then(warn, () => {}));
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
