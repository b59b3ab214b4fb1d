/**
 * @param {HTMLElement} _element
 * @param {string[]} _segments
 * @param {AbortSignal} _signal
 */
export async function mount(_element, _segments, _signal) {}
