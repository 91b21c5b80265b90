// Talking to the server, which holds all that is worth keeping.

import { toast } from "./dom.js";

const STOPPED = "The workbench has stopped. All that it confirmed is on disk: start it again, and open the new address.";
const POLL_MS = 600;

export let state = null;
const watchers = [];

// A question changes nothing, so it waits for no other request. Aborting it stops the server's work.
export async function ask(action, body = {}, signal) {
  const response = await fetch(`api/${action}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (!response.ok || !answer) throw new Error(answer?.error ?? "Something went wrong in the workbench. Its terminal says what.");
  return answer;
}

// Changes go one at a time, in the order in which they were made. Each names what it changes and
// what the page showed there. So one that repeats the last before its reply is the same change.
const line = [];
export function inTurn(action, body = {}) {
  const request = JSON.stringify([action, body]), last = line.at(-1);
  if (last?.request === request) return last.reply;
  const reply = Promise.allSettled([last?.reply]).then(() => ask(action, body)).finally(() => line.shift());
  line.push({ request, reply, isChange: action !== "next_row" });
  return reply;
}
addEventListener("beforeunload", (event) => line.some((each) => each.isChange) && event.preventDefault());

// Make a change, and say how it went. A refusal gives undefined.
export async function change(action, body, confirmation) {
  const answer = await inTurn(action, body).catch((error) => toast(error.message, true));
  if (answer && confirmation) toast(confirmation);
  await refresh();
  return answer;
}

// Call `draw` whenever the part of the state that `pick` takes has changed.
export function watch(pick, draw) {
  watchers.push({ pick, draw });
}

let asked = 0, shown = 0;
export async function refresh() {
  const turn = ++asked;
  const fresh = await ask("state").catch((error) => ({ ...state, problems: [error.message] }));
  if (turn < shown) return;
  [shown, state] = [turn, fresh];
  for (const watcher of watchers) {
    const seen = JSON.stringify(watcher.pick(state));
    if (seen === watcher.seen) continue;
    watcher.seen = seen;
    watcher.draw(state);
  }
}

export async function poll() {
  try {
    await refresh();
  } finally {
    setTimeout(poll, document.hidden ? 5 * POLL_MS : POLL_MS);
  }
}
