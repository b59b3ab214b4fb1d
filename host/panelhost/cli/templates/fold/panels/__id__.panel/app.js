// Each intent in service-apps/__id__-records/ontology.json is an action of this service.
const SERVICE = "__id__-records";

const form = document.querySelector("form");
const problem = document.querySelector("[role=alert]");

const call = (intent, params) => nextclaw.serviceActions.invoke(`${SERVICE}.${intent}`, params);

function showProblem(error) {
  problem.textContent = error.details?.violations?.[0].message ?? error.message;
}

/** Resolves with whether the rules allowed it. */
async function write(intent, params) {
  problem.textContent = "";
  return Boolean(await call(intent, params).catch(showProblem));
}

async function draw() {
  const tasks = [];
  let cursor;
  do {
    const page = await call("listTasks", { cursor });
    tasks.push(...page.rows);
    cursor = page.nextCursor;
  } while (cursor);
  document.querySelector("ul").replaceChildren(...tasks.map(taskItem));
}

function taskItem({ id, title, done }) {
  const item = document.querySelector("template").content.cloneNode(true);
  const box = item.querySelector("input");
  item.querySelector("span").textContent = title;
  box.checked = done;
  box.onchange = async () => {
    if (!(await write("setDone", { id, done: box.checked }))) box.checked = done;
  };
  item.querySelector("button").onclick = () => write("removeTask", { id }); // it waits for the owner's approval
  return item;
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if (await write("addTask", { title: form.elements.task.value })) form.reset();
};

// The list is drawn again after every change, whether it was made here, in another window or by the agent.
const refresh = () => draw().catch(showProblem);
nextclaw.serviceActions.subscribe(SERVICE, refresh, { onOpen: refresh, onError: showProblem });
