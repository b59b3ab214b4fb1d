/**
 * What each kind of prompt says.
 *
 * @typedef {{header: HTMLElement, body: HTMLElement, choices?(): {permissions: string[], keep: boolean}}} PromptView
 * @typedef {{permission: string, kind: string, subject: string, title: string, description: string, risk: string,
 *   isTicked: boolean, calls: number, inputs: string[], lapse: string}} Item
 */
import { h, unmasked } from "./dom.js";
import { icon } from "./icons.js";
import { riskBadge } from "./widgets.js";

/**
 * @param {import("./prompts.js").Prompt} prompt
 * @returns {PromptView}
 */
export function promptView(prompt) {
  if (prompt.kind === "permissions") return permissionsView(prompt);
  const body = h("div", "body", h("p", {}, prompt.text), prompt.details && h("pre", {}, unmasked(prompt.details)));
  return { header: header(prompt.title), body };
}

/**
 * @param {string} title
 * @param {import("./dom.js").Child} [subtitle]
 */
function header(title, subtitle) {
  return h("header", {}, icon("shield"), h("div", {}, h("h2", { id: "prompt-title" }, title), subtitle));
}

/**
 * @param {import("./prompts.js").Prompt} prompt
 * @returns {PromptView}
 */
function permissionsView(prompt) {
  /** @type {Item[]} */
  const items = prompt.items;
  const keep = h("input", { type: "checkbox", checked: prompt.keep });
  const list = h("ul", "permission-list", items.map(itemRow));
  const body = h(
    "div",
    "body",
    [...new Set(items.map((item) => item.lapse))].map((lapse) => lapse && h("p", "callout warn", lapse)),
    prompt.services.map(serviceNotice),
    list,
    prompt.canChange && h("label", "check muted", keep, "Keep when this app's files change"),
  );
  const name = prompt.appTitle.length > 60 ? `${prompt.appTitle.slice(0, 59)}…` : prompt.appTitle;
  const subtitle = prompt.canChange && h("p", "muted", "App id: ", h("code", {}, unmasked(prompt.appId)));
  const ticked = () => [...list.querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
  return {
    header: header(`${unmasked(name)} asks for permission`, subtitle),
    body,
    choices: () => ({ permissions: ticked(), keep: keep.checked }),
  };
}

/** @param {Item} item */
function itemRow({ permission, kind, subject, title, description, risk, isTicked, calls, inputs }) {
  const details = [
    h("span", "title", h("strong", {}, kind === "network" ? `Reach ${title}` : title), riskBadge(risk)),
    description && h("span", "description muted", description),
    kind === "action" && h("code", "muted", unmasked(subject), calls > 1 && ` · ${calls} calls are waiting`),
  ];
  const box = h("input", { type: "checkbox", value: permission, checked: isTicked });
  const pending = inputs.map((input) => h("pre", { "aria-label": "Input" }, unmasked(input)));
  return h("li", {}, h("label", {}, box, h("span", "details", details)), pending);
}

/** @param {{title: string, launch: string[]}} service */
function serviceNotice({ title, launch }) {
  return h(
    "div",
    "callout warn",
    h("strong", {}, `This lets the service “${unmasked(title.slice(0, 60))}” start, with your rights.`),
    h("pre", {}, launch.map(unmasked).join("\n")),
  );
}
