/** Where the owner writes. What is typed stays until the host has accepted it. */
import { fill, h } from "../dom.js";
import { iconButton } from "../icons.js";
import { pickFile } from "../widgets.js";
import { failure } from "./message.js";

/**
 * @param {() => string} draftKey Names the place in sessionStorage for what has not been sent.
 * @param {(text: string, files: File[]) => Promise<void>} send
 * @param {HTMLElement} stop
 */
export function composer(draftKey, send, stop) {
  /** @type {File[]} */
  let files = [];
  let isSending = false;
  const [problem, chips] = [h("div"), h("div", "row")];
  const input = h("textarea", { rows: 1, "aria-label": "Message", placeholder: "Write a message", oninput, onkeydown });
  const attach = iconButton("plus", "Attach an image or a text file", {
    onclick: async () => add([await pickFile("")]),
  });
  const submit = iconButton("send", "Send", { type: "submit" });
  const box = h("div", "composer-box", attach, input, stop, submit);
  const element = h("form", { class: "composer stack", onsubmit, onpaste: take, ondrop: take }, problem, chips, box);
  input.value = sessionStorage.getItem(draftKey()) ?? "";
  draw();

  function draw() {
    submit.disabled = isSending || !(input.value.trim() || files.length);
    const chip = (/** @type {File} */ file) => {
      const onclick = () => ((files = files.filter((other) => other !== file)), draw());
      return h("span", "chip", file.name, iconButton("close", `Remove ${file.name}`, { onclick }));
    };
    fill(chips, files.map(chip));
  }

  function oninput() {
    draw();
    if (input.value) sessionStorage.setItem(draftKey(), input.value);
    else sessionStorage.removeItem(draftKey());
  }

  /** @param {(File | undefined)[]} added */
  function add(added) {
    files.push(...added.filter((file) => file !== undefined));
    draw();
    input.focus();
  }

  /** @param {ClipboardEvent | DragEvent} event */
  function take(event) {
    const data = "clipboardData" in event ? event.clipboardData : event.dataTransfer;
    // Office programs copy a picture of the text along with the text.
    if (!data?.files.length || data.types.includes("text/plain")) return;
    event.preventDefault();
    add([...data.files]);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) void onsubmit(event);
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.disabled) return;
    const [text, sent, key] = [input.value, [...files], draftKey()];
    isSending = true;
    fill(problem);
    draw();
    try {
      await send(text.trim(), sent);
      sessionStorage.removeItem(key);
      if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
      files = files.filter((file) => !sent.includes(file));
    } catch (error) {
      fill(problem, failure(/** @type {Error} */ (error)));
    }
    isSending = false;
    oninput();
  }

  return { element, focus: () => input.focus() };
}
