// The rules live in service-apps/board/ontology.json. This app only asks, and shows the answer.

/**
 * @typedef {{id: string, title: string, position: number, limit: number}} Column
 * @typedef {{title: string, notes?: string | null, due?: string | null, label?: string | null}} CardText
 * @typedef {CardText & {id: string, column: string, rank: number, archived?: boolean}} Card
 * @typedef {{columns: Column[], cards: Card[], awaitingDeletion: Set<string>, changeTimes: number[]}} Board
 */
/**
 * @template Row
 * @typedef {{rows: Row[], nextCursor?: string, changeTimes?: number[]}} Page
 */

export const { invoke } = nextclaw.serviceActions;

/**
 * @template Row
 * @param {(query: object) => Promise<Page<Row>>} list
 * @param {object} query
 */
async function readAll(list, query) {
  const answer = await list(query);
  for (let page = answer; page.nextCursor; answer.rows.push(...page.rows)) {
    page = await list({ ...query, cursor: page.nextCursor });
  }
  return answer;
}

/**
 * The board now, or at a time in epoch milliseconds.
 * @param {number} [at]
 * @returns {Promise<Board>}
 */
export async function readBoard(at) {
  /** @type {[Page<Column>, Page<Card>, Page<{rowId: string}>]} */
  const [columns, cards, requests] = await Promise.all([
    readAll((query) => invoke("board.listColumns", query), { at }),
    readAll((query) => invoke("board.listCards", query), { at, changeTimes: true }),
    readAll((query) => invoke("board.listRequests", query), { at }),
  ]);
  return {
    columns: columns.rows.sort((a, b) => a.position - b.position),
    cards: cards.rows.sort((a, b) => a.rank - b.rank),
    awaitingDeletion: new Set(requests.rows.map((request) => request.rowId)),
    changeTimes: cards.changeTimes ?? [],
  };
}

/**
 * A rank between two neighbours, so that a move is one write.
 * @param {Card} [above]
 * @param {Card} [below]
 */
export function rankBetween(above, below) {
  if (above && below) return (above.rank + below.rank) / 2;
  return above ? above.rank + 1 : (below?.rank ?? 1) - 1;
}

/** @param {unknown} error What a call rejected with. */
export function explain(error) {
  const { message, details } = /** @type {Error & {details?: {violations?: {message: string}[]}}} */ (error);
  return details?.violations?.map((violation) => violation.message).join(" ") ?? message;
}
