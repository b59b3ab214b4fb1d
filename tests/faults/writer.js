// Writes numbered items down every path at once, and notes which of them the host acknowledged.
const { serviceActions, storage, client } = nextclaw;

const writes = {
  storage: (n) => storage.set(String(n), n),
  service: (n) => serviceActions.invoke("probe.record", { line: n }, { timeoutMs: 5000 }),
  fold: (n) => serviceActions.invoke("ledger.add", { n }),
  sessions: (n) => client.agentRuns.send({ peerId: `peer ${n % 8}`, content: [{ type: "text", text: String(n) }] }),
  localStorage: (n) => localStorage.setItem(n, n),
};
const acknowledged = Object.fromEntries(Object.keys(writes).map((path) => [path, []]));
const failures = {};
let count = 0;
let isStopping = false;

async function keepWriting(path) {
  while (!isStopping) {
    const n = ++count;
    try {
      await writes[path](n);
      acknowledged[path].push(n);
    } catch (error) {
      const code = error.code ?? error.message;
      failures[code] = (failures[code] ?? 0) + 1;
    }
    await new Promise((resolve) => setTimeout(resolve, path === "sessions" ? 150 : 10));
  }
}

const writers = Object.keys(writes).flatMap((path) => [keepWriting(path), keepWriting(path)]);

window.progress = () => Object.values(acknowledged).map((numbers) => numbers.length);
window.finish = async () => {
  isStopping = true;
  await Promise.all(writers);
  window.outcome = { acknowledged, failures };
};
