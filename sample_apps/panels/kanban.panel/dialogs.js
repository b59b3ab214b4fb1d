import { explain, invoke } from "./service.js";

/** Opens a dialog with its form filled in. `writing` makes a handler that closes it unless the write is refused. */
function open(id, values) {
  const dialog = document.getElementById(id);
  const { elements } = dialog.querySelector("form");
  const problem = dialog.querySelector(".problem");
  for (const [name, value] of Object.entries(values)) elements[name].value = value ?? "";
  problem.textContent = "";
  elements.cancel.onclick = () => dialog.close();
  dialog.showModal();
  const writing = (write) => async (event) => {
    event.preventDefault();
    try {
      await write();
      dialog.close();
    } catch (error) {
      problem.textContent = explain(error);
    }
  };
  return { dialog, elements, writing };
}

export function editCard({ id, title, notes, due, label, column, archived }) {
  const before = { title, notes, due, label };
  const { dialog, elements, writing } = open("editor", before);
  // Only what was edited is sent, so that a change made meanwhile in another window stays.
  const edits = () =>
    Object.keys(before)
      .filter((name) => elements[name].value !== (before[name] ?? ""))
      .map((name) => [name, elements[name].value || null]);
  dialog.onsubmit = writing(() => invoke("board.editCard", { id, ...Object.fromEntries(edits()) }));
  elements.discard.onclick = writing(() => invoke("board.deleteCard", { id }));
  elements.archive.onclick = writing(() => invoke("board.archiveCard", { id, archived: !archived }));
  elements.archive.textContent = archived ? "Restore" : "Archive";
  elements.archive.hidden = column !== "done";
}

export function editLimit({ id, title, limit }) {
  const { dialog, elements, writing } = open("limit-editor", { limit: limit || "" });
  dialog.querySelector("b").textContent = title;
  dialog.onsubmit = writing(() => invoke("board.setLimit", { id, limit: Number(elements.limit.value) }));
}
