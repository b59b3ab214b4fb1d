/** The dialog that adds servers to `mcp.json` from pasted JSON. */
import { fill, h, useStyles } from "../dom.js";
import { gateway } from "../gateway.js";
import { navigate } from "../router.js";
import { diagnosticList } from "../widgets.js";

const EXAMPLE = JSON.stringify({ mcpServers: { time: { command: "uvx", args: ["mcp-server-time"] } } }, null, 2);

export async function addServer() {
  await useStyles("services");
  const text = h("textarea", {
    class: "code",
    rows: 11,
    required: true,
    spellcheck: "false",
    placeholder: EXAMPLE,
    "aria-label": "Configuration",
  });
  const problems = h("div", { role: "alert", hidden: true });
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    try {
      const ids = await gateway.call("servers.add", { text: text.value });
      dialog.close();
      if (ids.length === 1) navigate(`/services/${ids[0]}`);
    } catch (error) {
      const { message, details } = /** @type {import("../../common/rpc.js").CallError} */ (error);
      fill(problems, details ? diagnosticList(details) : h("p", "callout bad", message));
      problems.hidden = false;
    }
  };
  const about =
    "Paste its JSON as you would for Claude Desktop, Cursor or VS Code. Nothing starts yet. " +
    "Keys that are named as such are saved outside the workspace. Any other, such as one in an address's path " +
    `or alone in args, stays in mcp.json: write \${input:name} in its place, and enter it on the next page.`;
  const cancel = h("button", { type: "button", class: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form",
    { onsubmit },
    h("header", {}, h("h2", {}, "Add an MCP server")),
    h("div", "body", h("p", "muted", about), text, problems),
    h("footer", {}, cancel, h("button", "button primary", "Add")),
  );
  const dialog = h("dialog", { "aria-label": "Add an MCP server", onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
