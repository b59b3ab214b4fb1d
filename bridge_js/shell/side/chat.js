/**
 * @param {HTMLElement} _element
 * @param {import("../app_frame.js").AppFrame} _frame
 * @param {AbortSignal} _signal
 */
export async function mount(_element, _frame, _signal) {}
