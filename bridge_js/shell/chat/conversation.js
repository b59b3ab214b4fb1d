/** One conversation, as both the Conversations page and the side panel show it. */
import { uploadFiles } from "../../common/uploads.js";
import { fill, h } from "../dom.js";
import { gateway } from "../gateway.js";
import { iconButton } from "../icons.js";
import { keepFresh } from "../live.js";
import { confirmDialog, emptyState } from "../widgets.js";
import { composer } from "./composer.js";
import { OWNER, Thread } from "./thread.js";
import { transcript } from "./transcript.js";

/**
 * @typedef {import("../../types/agent.js").RuntimeSession & {appTitle: string}} Listed
 * @typedef {object} Options
 * @property {string} appId
 * @property {string} [sessionId] Without one, the owner's first message starts a session.
 * @property {{id: string, title: string}} [beside] The app that a new chat is about.
 * @property {import("../dom.js").Child} [lead] Before the title.
 * @property {import("../dom.js").Child[]} [tools] After the title.
 * @property {(sessionId: string) => void} onStarted
 * @property {() => void} onDeleted
 */

/**
 * @param {string} appId
 * @param {string} sessionId
 */
export function conversationPath(appId, sessionId) {
  return `/conversations?${new URLSearchParams({ app: appId, session: sessionId })}`;
}

/**
 * @param {Options} options
 * @param {AbortSignal} signal
 */
export function conversation({ appId, sessionId, beside, lead, tools = [], onStarted, onDeleted }, signal) {
  const thread = new Thread(appId, signal);
  const messages = transcript(thread, signal);
  const target = () => ({ appId, sessionId: thread.sessionId });
  const title = h("h2", "grow clipped", sessionId ? "" : "New chat");
  const stop = iconButton("stop", "Stop", { onclick: () => gateway.call("conversations.stop", target()) });
  const exportButton = iconButton("download", "Export", { onclick: exportPack });
  const deleteButton = iconButton("trash", "Delete", { onclick: remove });
  const welcome = h("div", "welcome");
  const draftKey = () => `draft ${thread.sessionId || `new ${beside?.id}`}`;
  if (sessionId) void thread.follow(sessionId);
  const writer = appId === OWNER ? composer(draftKey, send, stop) : null;
  const element = h(
    "section",
    { class: "conversation", "aria-label": "Conversation" },
    h("header", {}, lead, title, !writer && stop, exportButton, deleteButton, tools),
    welcome,
    messages.element,
    writer?.element ??
      h("p", "read-only muted", "The app writes in this conversation. You can watch, approve and stop."),
  );

  function draw() {
    const text = thread.session ? (thread.session.title ?? "Untitled") : title.textContent;
    if (title.textContent !== text) title.textContent = text;
    stop.hidden = !thread.isBusy;
    exportButton.hidden = deleteButton.hidden = !thread.session;
    messages.element.hidden = !thread.sessionId;
    welcome.hidden = Boolean(thread.sessionId);
  }

  /**
   * @param {string} text
   * @param {File[]} files
   */
  async function send(text, files) {
    const { assets } = files.length ? await uploadFiles(gateway, files) : { assets: [] };
    const attachments = assets.map(({ assetUri, name, mimeType }) => ({
      kind: "file",
      uri: assetUri,
      metadata: { name, mimeType },
    }));
    const isNew = !thread.sessionId;
    const start = async () => (await thread.runtime.startSession({ businessObjectRef: beside?.id })).result.session;
    const { sessionId } = isNew ? await start() : thread;
    try {
      await thread.runtime.startTurn({ sessionId, input: { text, attachments }, queueIfBusy: true });
    } catch (error) {
      const wasRefused = /** @type {{code?: string}} */ (error).code !== "NETWORK_ERROR";
      if (isNew && wasRefused) await gateway.call("conversations.delete", { sessionId });
      throw error;
    }
    messages.followEnd();
    if (!isNew || signal.aborted) return;
    void thread.follow(sessionId);
    onStarted(sessionId);
  }

  async function exportPack() {
    const { result } = await thread.runtime.exportEvidence({ sessionId: thread.sessionId, includeEvents: false });
    h("a", { href: result.evidencePack?.url, download: result.evidencePack?.packRelativeRoot }).click();
  }

  async function remove() {
    const warning = h("p", {}, "Its messages and attached files will be gone for good.");
    if (!(await confirmDialog("Delete this conversation?", [warning], { label: "Delete", isDestructive: true })))
      return;
    await gateway.call("conversations.delete", target());
    if (!signal.aborted) onDeleted();
  }

  thread.addEventListener("change", draw);
  draw();
  if (!sessionId) void keepFresh(["model"], async () => fill(welcome, await greeting(beside?.title)), signal);
  return { element, focus: () => writer?.focus() };
}

/** @param {string} [appTitle] */
async function greeting(appTitle) {
  if (!(await gateway.call("model.get")).ready) {
    const why = h("p", {}, "Choose a provider, or a model that runs on this machine.");
    return emptyState(
      "chat",
      "No model yet",
      why,
      h("a", { class: "button primary", href: "/settings" }, "Set up a model"),
    );
  }
  const what = h("p", {}, "The agent can use your services and show your apps. It asks before it changes anything.");
  return emptyState("chat", appTitle ? `Ask about ${appTitle}` : "What can I help with?", what);
}
