/**
 * @param {HTMLElement} _element
 * @param {string} _serviceId
 * @param {AbortSignal} _signal
 */
export async function mountRecords(_element, _serviceId, _signal) {}
