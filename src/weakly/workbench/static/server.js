// Talking to the server, which holds all that is worth keeping.

import { toast } from "./dom.js";

const STOPPED = "The workbench has stopped. All that it confirmed is on disk: start it again, and open the new address.";
const POLL_MS = 600;

export let state = null;
const watchers = [];

export async function ask(action, body = {}) {
  const response = await fetch(`api/${action}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  const answer = await response.json().catch(() => ({ error: "Something went wrong in the workbench. Its terminal says what." }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Make a change, and say how it went. A refusal gives undefined.
export async function change(action, body, confirmation) {
  const answer = await ask(action, body).catch((error) => toast(error.message, true));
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
