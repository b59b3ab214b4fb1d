/** The address bar is the one record of what is shown. */

/** Sends "change". */
export const routeEvents = new EventTarget();

/**
 * @param {string} path
 * @param {{replace?: boolean, state?: object}} [options]
 */
export function navigate(path, { replace = false, state } = {}) {
  const isSame = path === location.pathname + location.search;
  history[replace || isSame ? "replaceState" : "pushState"](state ?? null, "", path);
  routeEvents.dispatchEvent(new Event("change"));
}

/**
 * @param {string} appId
 * @param {string} [besideId]
 */
export function appPath(appId, besideId) {
  return `/apps/panel/${encodeURIComponent(appId)}${besideId ? `?beside=${encodeURIComponent(besideId)}` : ""}`;
}

/**
 * `params` stay out of the address, where any web site could supply them.
 * @param {string} appId
 * @param {object} [params]
 */
export function openApp(appId, params) {
  navigate(appPath(appId), { state: params && { params } });
}

/** The decoded parts of the path. */
export function routeSegments() {
  const parts = location.pathname.split("/").filter(Boolean);
  try {
    return parts.map(decodeURIComponent);
  } catch {
    return parts;
  }
}

addEventListener("popstate", () => routeEvents.dispatchEvent(new Event("change")));

addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isPlain = !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey);
  if (!link || !isPlain || link.target || link.hasAttribute("download") || link.origin !== location.origin) return;
  event.preventDefault();
  navigate(link.pathname + link.search);
});
