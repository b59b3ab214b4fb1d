/**
 * Speaks the MCP Apps protocol with a frame's page.
 * @param {import("../app_frame.js").AppFrame} _frame
 * @param {AbortSignal} _signal Aborts when that page is replaced or closed.
 */
export function drive(_frame, _signal) {}
