/** `nextclaw.storage`, and a `sessionStorage` that lasts as long as the app's tab. */
import { carried, carry } from "../carried.js";
import { rpc, tellShell } from "../channel.js";
import { nextclaw } from "../nextclaw.js";
import { createStorage } from "../web_storage.js";

nextclaw.storage = {
  get: async (key) => (await rpc.call("storage.get", { key }))[0],
  set: async (key, value) => void (await rpc.call("storage.set", { key, value })),
  delete: async (key) => void (await rpc.call("storage.delete", { key })),
  keys: () => rpc.call("storage.keys"),
};

const items = new Map(carried.session);
let isSaveDue = false;

const session = createStorage({
  items: () => items,
  quota: 5 * 2 ** 20,
  changed() {
    if (isSaveDue) return;
    isSaveDue = true;
    queueMicrotask(() => {
      isSaveDue = false;
      carry({ session: [...items] });
      tellShell({ type: "session", session: carried.session });
    });
  },
});

Object.defineProperty(window, "sessionStorage", { get: () => session, configurable: true, enumerable: true });
