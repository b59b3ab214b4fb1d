/**
 * The dialogs for installing and removing apps.
 *
 * @typedef {{id: string, title: string, usesModel: boolean, network: string[],
 *   actions: {id: string, title: string, risk: string | null}[]}} OfferedApp
 * @typedef {{id: string, title: string, isProgram: boolean, launch: string[]}} OfferedService
 * @typedef {{token: string, name: string, version: string, description: string, apps: OfferedApp[],
 *   services: OfferedService[], replaces: {title: string, version: string | null}[], overridden: string[],
 *   findsData: boolean}} Offer
 */
import { h, unmasked } from "../dom.js";
import { gateway, transfer } from "../gateway.js";
import { appPath } from "../router.js";
import { confirmDialog, diagnosticList, riskBadge, toast } from "../widgets.js";

const UPLOAD_MB = 25;

/**
 * A file's own words must not push the rest out of sight.
 * @param {string} text
 */
function brief(text, length = 60) {
  return unmasked(text.length > length ? `${text.slice(0, length - 1)}…` : text);
}

/** @param {File} file */
export async function installFile(file) {
  /** @type {Offer} */
  let offer;
  try {
    if (file.size > UPLOAD_MB * 2 ** 20) throw new Error(`It is larger than ${UPLOAD_MB} MB.`);
    const path = `/-/install?name=${encodeURIComponent(file.name)}`;
    offer = await (await transfer(path, { method: "POST", body: file })).json();
  } catch (error) {
    return explainFailure(file, /** @type {Error} */ (error));
  }
  const [label, done] = offer.replaces.length ? ["Update", "Updated"] : ["Install", "Installed"];
  const name = `${brief(offer.name)} ${brief(offer.version, 20)}`.trim();
  if (!(await confirmDialog(`${label} ${name}?`, describe(offer), { label }))) {
    return gateway.call("apps.discard", { token: offer.token });
  }
  try {
    const { appId } = await gateway.call("apps.install", { token: offer.token });
    toast(`${done} ${name}.`, appId ? { label: "Open", href: appPath(appId) } : { label: "Show", href: "/services" });
  } catch (error) {
    await explainFailure(file, /** @type {Error} */ (error));
  }
}

/**
 * @param {{appId: string} | {serviceId: string}} which
 * @returns {Promise<boolean>} Whether it was removed.
 */
export async function remove(which) {
  /** @type {{id: string, title: string, isApp: boolean}[]} */
  const going = await gateway.call("apps.previewRemoval", which);
  const [isApp, id] = "appId" in which ? [true, which.appId] : [false, which.serviceId];
  const chosen = going.find((entry) => entry.id === id && entry.isApp === isApp) ?? going[0];
  const others = going.filter((entry) => entry !== chosen).map(({ title }) => brief(title));
  const erase = h("input", { type: "checkbox" });
  const body = [
    others.length > 0 && h("p", "callout warn", `The rest of its package goes with it: ${others.join(", ")}.`),
    h("p", {}, "Its files move to ", h("code", {}, ".panelhost/trash"), " in the workspace, and its permissions end."),
    h("label", "check", erase, "Also erase its data and conversations, for good"),
  ];
  const name = brief(chosen.title);
  if (!(await confirmDialog(`Remove ${name}?`, body, { label: "Remove", isDestructive: true }))) return false;
  await gateway.call("apps.remove", { ...which, eraseData: erase.checked });
  toast(`Removed ${name}${erase.checked ? ", and erased its data" : ". Its data is kept"}.`);
  return true;
}

/** @param {Offer} offer */
function describe({ description, apps, services, replaces, overridden, findsData }) {
  const old = replaces.map(({ title, version }) => `${brief(title)} ${brief(version ?? "", 20)}`.trim()).join(", ");
  const inherits = "It takes over the data, and any permission that you chose to keep across changes.";
  return [
    description && h("p", "muted", brief(description, 200)),
    old && h("div", "callout info", h("strong", {}, `This replaces ${old}.`), inherits),
    !old && findsData && h("p", "callout info", "It will find the data that an earlier app with its id left here."),
    ...apps.map(appSummary),
    ...services.map(serviceSummary),
    ...overridden.map((id) => h("p", "callout info", `Your own service ${id} is used in place of the one it brings.`)),
    h("p", "muted", "Installing allows nothing yet. You are asked before anything runs or is used."),
  ];
}

/** @param {OfferedApp} app */
function appSummary({ title, actions, usesModel, network }) {
  /** @type {(text: string, badge: Node, code?: string) => HTMLElement} */
  const row = (text, badge, code) =>
    h("li", {}, h("div", "grow", h("span", {}, text), code && h("code", "muted", code)), badge);
  const rows = actions.map(({ id, title: name, risk }) => {
    const badge = risk ? riskBadge(risk) : h("span", "badge", "not installed");
    return name ? row(brief(name), badge, brief(id, 120)) : row(brief(id, 120), badge);
  });
  if (usesModel) rows.push(row("Use your model, at your cost", riskBadge("write")));
  rows.push(...network.map((origin) => row(`Reach ${origin}`, riskBadge("external"))));
  const heading = h("h3", {}, `${brief(title)} asks for${rows.length ? "" : " nothing"}`);
  return h("section", "stack", heading, rows.length > 0 && h("ul", "panel rows", rows));
}

/** @param {OfferedService} service */
function serviceSummary({ title, isProgram, launch }) {
  const what = isProgram ? ", a program that runs with your rights" : "";
  const heading = h("strong", {}, `It brings the service “${brief(title)}”${what}.`);
  return h("div", `callout ${isProgram ? "warn" : "info"}`, heading, h("pre", {}, launch.map(unmasked).join("\n")));
}

/**
 * @param {File} file
 * @param {import("../../common/rpc.js").CallError} error
 */
async function explainFailure(file, { code, message, details }) {
  const title = `${brief(file.name)} was not installed`;
  const why = code === "PACKAGE_INVALID" ? diagnosticList(details) : h("p", "callout bad", message);
  const close = h("button", "button", "Close");
  const form = h("form", { method: "dialog" }, h("header", {}, h("h2", {}, title)), h("div", "body", why));
  form.append(h("footer", {}, close));
  const dialog = document.body.appendChild(h("dialog", { "aria-label": title }, form));
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  dialog.remove();
}
