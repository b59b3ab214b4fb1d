/**
 * A synchronous `localStorage` that the host keeps.
 *
 * The items are fetched at first use. A change goes out through the shell at once, and stays "unsaved" until the
 * host confirms it. As the page unloads, what is unsaved also goes into the frame's name, for the next page to send,
 * and out in a beacon, in case there is no next page. The host applies whichever arrives first.
 */
/** @import { LocalBatch } from "../../common/messages.js" */
import { carried, carry } from "../carried.js";
import { onShell, rpc, tellShell } from "../channel.js";
import { report } from "../report.js";
import { createStorage, put } from "../web_storage.js";

const ADDRESS = `${FRAME.origin}${FRAME.base}.storage`;
const RETRY_MS = 1000;
const LEAVING_EVENTS = ["beforeunload", "pagehide", "unload"];

const page = crypto.getRandomValues(new Uint32Array(3)).join("-");
/** @type {Map<string, {value: string | null, sequence: number}>} A sequence of 0 has not been sent. */
const unsaved = new Map();
/** @type {Set<string>} */
const unsent = new Set();
/** @type {Map<string, string> | null} */
let loaded = null;
let isStale = false;
let revision = "";
let sequence = 0;
let isLeaving = false;

function items() {
  if (loaded && !isStale) return loaded;
  isStale = false;
  try {
    return fetchItems();
  } catch (error) {
    if (!loaded) throw error;
    revision = ""; // what the page has must do until the host is back
    return loaded;
  }
}

function fetchItems() {
  const request = new XMLHttpRequest();
  request.open("POST", ADDRESS, false);
  request.send(JSON.stringify({ ticket: carried.ticket, unsaved: carried.unsaved, wantsItems: true }));
  const answer = JSON.parse(request.responseText);
  // Acting as if it were empty would invite the app to overwrite its data with defaults.
  if (answer.error) throw new DOMException(`localStorage cannot be read: ${answer.error.message}`, "InvalidStateError");
  if (carried.unsaved) carry({ unsaved: undefined });
  revision = answer.revision;
  loaded = new Map(answer.items);
  for (const [key, { value }] of unsaved) put(loaded, key, value);
  return loaded;
}

/**
 * @param {Iterable<string>} keys
 * @returns {LocalBatch}
 */
function batchOf(keys) {
  sequence++;
  const changes = [...keys].map((key) => {
    const change = /** @type {{value: string | null, sequence: number}} */ (unsaved.get(key));
    change.sequence = sequence;
    return /** @type {[string, string | null]} */ ([key, change.value]);
  });
  return { page, sequence, changes };
}

function send() {
  if (!unsent.size) return;
  const batch = isLeaving ? sendByEveryRoute() : batchOf(unsent);
  unsent.clear();
  const keysStillWaiting = () => batch.changes.map(([key]) => key).filter((key) => isIn(batch, key));
  const sendAgain = () => {
    for (const key of keysStillWaiting()) unsent.add(key);
    send();
  };
  rpc.call("localStorage.write", batch).then(
    (newRevision) => {
      if (newRevision === null) return sendAgain();
      revision = newRevision;
      for (const key of keysStillWaiting()) unsaved.delete(key);
      if (!unsaved.size) settle();
    },
    (error) => {
      if (error.code !== "NETWORK_ERROR") report({ kind: "unsaved", message: error.message });
      if (error.code !== "QUOTA_EXCEEDED") return void setTimeout(sendAgain, RETRY_MS);
      for (const key of keysStillWaiting()) unsaved.delete(key);
      isStale = true;
    },
  );
}

/**
 * @param {LocalBatch} batch
 * @param {string} key
 */
function isIn(batch, key) {
  return unsaved.get(key)?.sequence === batch.sequence;
}

function sendByEveryRoute() {
  const batch = batchOf(unsaved.keys());
  carry({ unsaved: batch });
  navigator.sendBeacon(ADDRESS, JSON.stringify({ ticket: carried.ticket, unsaved: batch }));
  return batch;
}

function leave() {
  isLeaving = true;
  for (const key of unsaved.keys()) unsent.add(key);
  send();
}

/**
 * At once, since Firefox runs no microtask in a removed frame.
 * @param {Event} event
 */
function sendLastWrites({ type }) {
  if (unsaved.size) leave();
  if (type === "pagehide") tellShell({ type: "left", unsaved: carried.unsaved });
}

/** A `beforeunload` listener slows every navigation, so ours is there only while it has work. */
function settle() {
  isLeaving = false;
  removeEventListener("beforeunload", leave);
  if (carried.unsaved?.page === page) carry({ unsaved: undefined });
}

const storage = createStorage({
  items,
  quota: 10 * 2 ** 20,
  changed(key, value) {
    if (!unsaved.size) addEventListener("beforeunload", leave);
    unsaved.set(key, { value, sequence: 0 });
    isLeaving ||= LEAVING_EVENTS.includes(window.event?.type ?? "");
    if (!unsent.size) queueMicrotask(send);
    unsent.add(key);
  },
});

/** @param {{revision: string, changes?: [string, string | null, string | null][]}} news From another open copy. */
function hear(news) {
  if (!news.changes && news.revision !== revision) isStale = true;
  revision = news.revision;
  for (const [key, newValue, oldValue] of news.changes ?? []) {
    if (unsaved.has(key) || newValue === oldValue) continue;
    if (loaded) put(loaded, key, newValue);
    const event = new StorageEvent("storage", { key, newValue, oldValue, url: location.href });
    dispatchEvent(Object.defineProperty(event, "storageArea", { value: storage }));
  }
}

if (carried.ticket) {
  Object.defineProperty(window, "localStorage", { get: () => storage, configurable: true, enumerable: true });
  // Added as the event begins, the second one runs last in Firefox. Chromium skips it, and runs the microtask.
  addEventListener("pagehide", () => (leave(), addEventListener("pagehide", leave)), true);
  // The shell warns before it removes the frame, so that these listeners run after all of the app's.
  onShell("leaving", () => {
    for (const type of ["pagehide", "visibilitychange"]) addEventListener(type, sendLastWrites);
    tellShell({ type: "leaving" });
  });
  rpc.subscribe("localStorage.watch", { page }, { onEvent: hear });
  if (carried.unsaved) {
    const inherited = carried.unsaved;
    void rpc.call("localStorage.write", inherited).then(
      () => carried.unsaved === inherited && carry({ unsaved: undefined }),
      () => {}, // it stays in the name, and goes with the first read
    );
  }
}
