import { editCard, editLimit } from "./dialogs.js";
import { explain, invoke, rankBetween, readBoard } from "./service.js";

const NOTICE_MS = 6000;
const KEY_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const $ = (id) => document.getElementById(id);
const copyOf = (id) => $(id).content.firstElementChild.cloneNode(true);
const isPressed = (id) => $(id).ariaPressed === "true";
const cardsIn = (column) => board.cards.filter((card) => card.column === column.id && isShown(card));

const sections = new Map();
let board = { columns: [], cards: [], changeTimes: [] };
let at; // undefined while the board shows the present
let dragged;
let latestRead;
let noticeTimer;
let subscription;

function notify(text, { canRetry = false } = {}) {
  clearTimeout(noticeTimer);
  $("notice").firstElementChild.textContent = text;
  $("notice").hidden = false;
  $("retry").hidden = !canRetry;
  if (!canRetry) noticeTimer = setTimeout(() => ($("notice").hidden = true), NOTICE_MS);
}

const showFailure = (error) => notify(explain(error), { canRetry: true });
const showRefusal = (error) => notify(explain(error));

async function refresh() {
  const read = (latestRead = readBoard(at));
  const found = await read.catch(showFailure);
  if (!found || read !== latestRead) return;
  board = found;
  draw();
}

function isShown(card) {
  const words = $("search").value.trim().toLowerCase();
  const isFound = `${card.title} ${card.notes ?? ""} ${card.label ?? ""}`.toLowerCase().includes(words);
  return isFound && (!card.archived || isPressed("show-archive") || Boolean(words));
}

function draw() {
  if (dragged) return; // replacing the card would end the drag; dragend draws
  const focusedId = document.activeElement.closest(".card")?.dataset.id;
  const isPast = at !== undefined;
  document.body.classList.toggle("is-past", isPast);
  $("time").max = board.changeTimes.length - 1;
  $("time").value = isPast ? board.changeTimes.indexOf(at) : $("time").max;
  $("moment").value = isPast ? new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }) : "Now";
  for (const [id, section] of sections) section.hidden = !board.columns.some((column) => column.id === id);
  for (const column of board.columns) {
    const section = sections.get(column.id) ?? addSection(column);
    const count = board.cards.filter((card) => card.column === column.id && !card.archived).length;
    const counter = section.querySelector(".count");
    counter.textContent = column.limit ? `${count} / ${column.limit}` : count;
    counter.disabled = isPast || column.id === "done";
    counter.onclick = () => editLimit(column);
    section.classList.toggle("is-full", column.limit > 0 && count >= column.limit);
    section.querySelector("ul").replaceChildren(...cardsIn(column).map((card) => cardItem(card, column, isPast)));
  }
  if (focusedId) document.querySelector(`[data-id="${CSS.escape(focusedId)}"] .open`)?.focus();
}

/** A column's element lasts, so that a redraw never takes away what is being typed in it. */
function addSection(column) {
  const section = copyOf("column");
  const [form, input] = section.querySelectorAll("form, input");
  section.querySelector("h2").textContent = section.ariaLabel = column.title;
  input.ariaLabel = `Add a card to ${column.title}`;
  form.hidden = column.id === "done";
  form.onsubmit = async (event) => {
    event.preventDefault();
    const title = input.value.trim();
    if (!title) return;
    input.value = "";
    const rank = rankBetween(board.cards.at(-1));
    await invoke("board.addCard", { title, column: column.id, rank }).catch((error) => {
      input.value ||= title;
      showRefusal(error);
    });
  };
  acceptDrops(section, column);
  sections.set(column.id, section);
  $("board").append(section);
  return section;
}

function acceptDrops(section, column) {
  const itemBelow = ({ clientY }) =>
    [...section.querySelectorAll(".card:not(.is-dragged)")].find((item) => {
      const { top, height } = item.getBoundingClientRect();
      return clientY < top + height / 2;
    });
  const mark = (target) => {
    document.querySelector(".is-drop-target")?.classList.remove("is-drop-target");
    target?.classList.add("is-drop-target");
  };
  section.ondragover = (event) => {
    if (!dragged) return;
    event.preventDefault();
    mark(itemBelow(event) ?? section.querySelector("ul"));
  };
  section.ondragleave = () => mark(null);
  section.ondrop = (event) => {
    event.preventDefault();
    mark(null);
    const others = cardsIn(column).filter((card) => card.id !== dragged.id);
    const index = others.findIndex((card) => card.id === itemBelow(event)?.dataset.id);
    move(dragged, column, index < 0 ? others.length : index);
  };
}

function move(card, column, index) {
  const others = cardsIn(column).filter((other) => other.id !== card.id);
  const rank = rankBetween(others[index - 1], others[index]);
  invoke("board.moveCard", { id: card.id, column: column.id, rank }).catch(showRefusal);
}

function cardItem(card, column, isPast) {
  const item = copyOf("card");
  const neighbour = (step) => board.columns[board.columns.indexOf(column) + step];
  const shift = (across, down) => {
    const index = across ? 0 : cardsIn(column).indexOf(card) + down;
    const isInside = across || (index >= 0 && index < cardsIn(column).length);
    if (neighbour(across) && isInside) move(card, neighbour(across), index);
  };
  Object.assign(item.dataset, { id: card.id, label: card.label ?? "" });
  Object.assign(item.querySelector(".open"), { textContent: card.title, disabled: isPast });
  item.querySelector(".open").onclick = () => editCard(card);
  item.querySelector(".notes").textContent = card.notes ?? "";
  const state = board.awaitingDeletion.has(card.id) ? "Deletion awaits approval" : card.archived ? "Archived" : "";
  item.querySelector(".state").textContent = state;
  if (card.due) showDueDate(item.querySelector("time"), card);
  for (const button of item.querySelectorAll(".step")) {
    const step = Number(button.dataset.step);
    button.hidden = isPast || Boolean(card.archived) || !neighbour(step);
    button.title = button.ariaLabel = `Move to ${neighbour(step)?.title}`;
    button.onclick = () => shift(step, 0);
  }
  item.onkeydown = (event) => {
    if (!event.altKey || !KEY_STEPS[event.key]) return;
    event.preventDefault();
    shift(...KEY_STEPS[event.key]);
  };
  item.draggable = !isPast;
  item.ondragstart = (event) => {
    event.dataTransfer.setData("text/plain", card.title);
    item.classList.add("is-dragged");
    dragged = card;
  };
  item.ondragend = () => {
    dragged = undefined;
    draw();
  };
  return item;
}

function showDueDate(element, { due, column }) {
  const endOfDay = new Date(`${due}T23:59:59`);
  const isLate = column !== "done" && endOfDay < (at ?? Date.now());
  const day = Number.isNaN(endOfDay.getTime())
    ? due
    : endOfDay.toLocaleDateString([], { month: "short", day: "numeric" });
  element.textContent = `${isLate ? "Was due" : "Due"} ${day}`;
  element.classList.toggle("is-late", isLate);
}

function connect() {
  $("notice").hidden = true;
  subscription?.close();
  const hear = (event) => {
    if (event.type === "changed") refresh();
    else if (event.status === "expired") notify("A deletion was not approved in time, so the card stays.");
  };
  // Reading once the subscription is open, and again whenever it reopens, leaves no gap for a change to fall into.
  subscription = nextclaw.serviceActions.subscribe("board", hear, { onOpen: refresh, onError: showFailure });
}

for (const id of ["show-archive", "show-history"]) {
  $(id).onclick = () => {
    $(id).ariaPressed = !isPressed(id);
    $("history").hidden = !isPressed("show-history");
    if ($("history").hidden) at = undefined;
    refresh();
  };
}
$("time").oninput = ({ target }) => {
  at = target.value === target.max ? undefined : board.changeTimes[target.valueAsNumber];
  refresh();
};
$("search").oninput = draw;
$("retry").onclick = connect;
connect();
