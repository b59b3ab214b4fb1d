/** A tool's view, inside a conversation. */
import { AppFrame } from "../app_frame.js";
import { h, useStyles } from "../dom.js";
import { gateway, onHost } from "../gateway.js";
import { joinConversation } from "./conversation.js";
import { ToolCall } from "./tool_call.js";

const NEWS = ["catalog", "tools", "reconnected"];

/** @type {Promise<Record<string, boolean | undefined>> | null} */
let views = null;
onHost(NEWS, () => (views = null));

/**
 * Its element stays hidden if the tool has no view. The page loads when it first nears the screen.
 * @param {{actionId: string, appId?: string, sessionId: string, toolCallId: string}} place
 */
export function toolView({ actionId, appId, sessionId, toolCallId }) {
  const element = h("div", { class: "inline-view", hidden: true }, h("span", "muted", "Loading its view…"));
  const [call, looking] = [new ToolCall(), new AbortController()];
  /** @type {AppFrame | null} */
  let frame = null;

  const close = async () => {
    looking.abort();
    nearing.disconnect();
    element.hidden = true;
    // The conversation is about to leave the page. Moved this way, the view lives on until its teardown is over.
    if (frame && element.isConnected) document.body.moveBefore?.(element, null);
    await frame?.close();
    element.remove();
  };
  const nearing = new IntersectionObserver((entries) => {
    if (frame || !entries.some((entry) => entry.isIntersecting)) return;
    nearing.disconnect();
    frame = new AppFrame(actionId, { isCard: true, context: { call, sessionId, toolCallId } });
    frame.addEventListener("closeRequest", close);
    void joinConversation(frame, { appId, sessionId });
    element.replaceChildren(frame.element);
  });
  // A server's views become known when it first runs, which may be for this very call. Until the owner has let it
  // run, fetching the page would only put a second prompt in front of them.
  const look = async () => {
    views ??= gateway.call("views.list");
    const isAtHand = (await views)[actionId];
    if (isAtHand === undefined || !(isAtHand || call.state.result)) return;
    await useStyles("views");
    if (looking.signal.aborted) return;
    looking.abort();
    element.hidden = false;
    nearing.observe(element);
  };
  onHost(NEWS, look, looking.signal);
  call.addEventListener("change", look, { signal: looking.signal });
  void look();
  return { element, update: call.update.bind(call), close };
}
