/** A tool's view, inside a conversation. */
import { AppFrame } from "../app_frame.js";
import { h, useStyles } from "../dom.js";
import { gateway, onHost } from "../gateway.js";
import { joinConversation } from "./conversation.js";
import { ToolCall } from "./tool_call.js";

/** @type {Promise<string[]> | null} */
let viewIds = null;
onHost(["catalog", "reconnected"], () => (viewIds = null));

/**
 * Its element stays hidden if the tool has no view. The page loads when it first nears the screen.
 * @param {{actionId: string, appId?: string, sessionId: string, toolCallId: string}} place
 */
export function toolView({ actionId, appId, sessionId, toolCallId }) {
  const element = h("div", { class: "inline-view", hidden: true });
  const [call, looking] = [new ToolCall(), new AbortController()];
  /** @type {AppFrame | null} */
  let frame = null;

  const close = async () => {
    looking.abort();
    nearing.disconnect();
    element.hidden = true;
    await frame?.close();
    element.remove();
  };
  const nearing = new IntersectionObserver((entries) => {
    if (frame || !entries.some((entry) => entry.isIntersecting)) return;
    nearing.disconnect();
    frame = new AppFrame(actionId, { isCard: true, context: { call, sessionId, toolCallId } });
    frame.addEventListener("closeRequest", close);
    void joinConversation(frame, { appId, sessionId });
    element.append(frame.element);
  });
  // A server's views become known when it first runs, which may be for this very call.
  const look = async () => {
    viewIds ??= gateway.call("views.list");
    if (!(await viewIds).includes(actionId)) return;
    await useStyles("views");
    if (looking.signal.aborted) return;
    looking.abort();
    element.hidden = false;
    nearing.observe(element);
  };
  onHost(["catalog", "reconnected"], look, looking.signal);
  void look();
  return { element, update: call.update.bind(call), close };
}
