/** @import { Card, Column } from "./service.js" */
import { find } from "./dom.js";
import { explain, invoke } from "./service.js";

/**
 * Opens a dialog with its form filled in. `writing` makes a handler that closes it unless the write is refused.
 * @param {string} selector
 * @param {Record<string, string | number | null | undefined>} values
 */
function open(selector, values) {
  const dialog = find(HTMLDialogElement, selector);
  const { elements } = find(HTMLFormElement, "form", dialog);
  const problem = find(HTMLElement, ".problem", dialog);
  const control = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (elements.namedItem(name));
  for (const [name, value] of Object.entries(values)) control(name).value = String(value ?? "");
  problem.textContent = "";
  control("cancel").onclick = () => dialog.close();
  dialog.showModal();
  const writing = (/** @type {() => Promise<unknown>} */ write) => async (/** @type {Event} */ event) => {
    event.preventDefault();
    try {
      await write();
      dialog.close();
    } catch (error) {
      problem.textContent = explain(error);
    }
  };
  return { dialog, control, writing };
}

/** @param {Card} card */
export function editCard({ id, title, notes, due, label, column, archived }) {
  const before = { title, notes, due, label };
  const { dialog, control, writing } = open("#editor", before);
  // Only what was edited is sent, so that a change made meanwhile in another window stays.
  const edits = () =>
    Object.entries(before)
      .filter(([name, value]) => control(name).value !== (value ?? ""))
      .map(([name]) => [name, control(name).value || null]);
  dialog.onsubmit = writing(() => invoke("board.editCard", { id, ...Object.fromEntries(edits()) }));
  control("discard").onclick = writing(() => invoke("board.deleteCard", { id }));
  control("archive").onclick = writing(() => invoke("board.archiveCard", { id, archived: !archived }));
  control("archive").textContent = archived ? "Restore" : "Archive";
  control("archive").hidden = column !== "done";
}

/** @param {Column} column */
export function editLimit({ id, title, limit }) {
  const { dialog, control, writing } = open("#limit-editor", { limit: limit || "" });
  find(HTMLElement, "b", dialog).textContent = title;
  dialog.onsubmit = writing(() => invoke("board.setLimit", { id, limit: Number(control("limit").value) }));
}
