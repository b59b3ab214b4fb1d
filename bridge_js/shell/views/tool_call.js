/** The tool call that a view shows. It may run before the view has loaded, and outlasts the view's reloads. */

/** @typedef {{input?: object, result?: object, cancelled?: string}} CallState */

/** Sends "change". */
export class ToolCall extends EventTarget {
  /** @type {CallState} */
  state = {};

  /** @param {CallState} changes */
  update(changes) {
    Object.assign(this.state, Object.fromEntries(Object.entries(changes).filter(([, value]) => value != null)));
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Tells one page all that is known and whatever follows, in the protocol's order and each thing once.
   * @param {import("./channel.js").ViewChannel} channel
   * @param {AbortSignal} signal
   */
  tell(channel, signal) {
    /** @type {{input?: boolean, end?: boolean}} */
    const told = {};
    const catchUp = () => {
      const { input, result, cancelled } = this.state;
      if (told.end) return;
      if (!told.input && (input || result)) {
        told.input = true;
        channel.notify("ui/notifications/tool-input", { arguments: input ?? {} });
      }
      if (result) channel.notify("ui/notifications/tool-result", result);
      else if (cancelled !== undefined) channel.notify("ui/notifications/tool-cancelled", { reason: cancelled });
      told.end = Boolean(result) || cancelled !== undefined;
    };
    this.addEventListener("change", catchUp, { signal });
    catchUp();
  }
}
