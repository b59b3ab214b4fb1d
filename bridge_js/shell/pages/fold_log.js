/**
 * One entry of a Fold service's log, in words.
 *
 * @typedef {{position: number, at: number, title: string | null, status: string, actor: string,
 *   approvedBy: string | null, reason: string | null, moreSteps: number,
 *   steps: {does: string, values: Record<string, any>}[]}} Entry
 */
import { h } from "../dom.js";

const ACTORS = new Map([
  ["/owner", "you"],
  ["/console", "a call in your name"],
  ["/seed", "the seed"],
]);
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} milliseconds Since the epoch. */
export function timeText(milliseconds) {
  return TIME.format(milliseconds);
}

/**
 * @param {Entry} entry
 * @param {() => void} onChoose
 */
export function entryRow({ position, at, title, status, actor, approvedBy, reason, steps, moreSteps }, onChoose) {
  const name = (/** @type {string} */ id) => ACTORS.get(id) ?? id;
  const step = (/** @type {Entry["steps"][0]} */ { does, values }) => {
    const written = Object.entries(values).map(([field, value]) => `${field}: ${value}`);
    return h("span", "fold-step", h("span", "deed", does), " ", h("span", "muted", written.join(" · ")));
  };
  const credits = [title, `by ${name(actor)}`, approvedBy && `approved by ${name(approvedBy)}`, timeText(at)];
  const text = h(
    "span",
    "grow",
    steps.map(step),
    moreSteps > 0 && h("span", "muted", `and ${moreSteps} more`),
    reason && h("span", "bad-text", reason.replace("/owner", "you")),
    h("span", "muted", credits.filter(Boolean).join(" · ")),
  );
  const badge = status !== "confirmed" && h("span", `badge ${status === "rejected" ? "bad" : "warn"}`, status);
  const properties = { title: "Show the tables as they were then", "data-key": position, onclick: onChoose };
  return h("li", "is-link", h("button", properties, text, badge));
}
