// The rules live in service-apps/board/ontology.json. This app only asks, and shows the answer.

export const { invoke } = nextclaw.serviceActions;

async function readAll(list, query) {
  const answer = await list(query);
  for (let page = answer; page.nextCursor; answer.rows.push(...page.rows)) {
    page = await list({ ...query, cursor: page.nextCursor });
  }
  return answer;
}

/** The board now, or at a time in epoch milliseconds. */
export async function readBoard(at) {
  const [columns, cards, requests] = await Promise.all([
    readAll((query) => invoke("board.listColumns", query), { at }),
    readAll((query) => invoke("board.listCards", query), { at, changeTimes: true }),
    readAll((query) => invoke("board.listRequests", query), { at }),
  ]);
  return {
    columns: columns.rows.sort((a, b) => a.position - b.position),
    cards: cards.rows.sort((a, b) => a.rank - b.rank),
    awaitingDeletion: new Set(requests.rows.map((request) => request.rowId)),
    changeTimes: cards.changeTimes,
  };
}

/** A rank between two neighbours, so that a move is one write. Either may be missing. */
export function rankBetween(above, below) {
  if (above && below) return (above.rank + below.rank) / 2;
  return above ? above.rank + 1 : (below?.rank ?? 1) - 1;
}

export function explain(error) {
  return error.details?.violations?.map((violation) => violation.message).join(" ") ?? error.message;
}
