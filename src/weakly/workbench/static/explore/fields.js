// A rule's keys as the composer's fields, and back. A key changes only if its field has.

import { state } from "../server.js";

export const KINDS = {
  keywords: ["Keywords", "Words or phrases, with commas between"],
  pattern: ["Pattern", "A regular expression, such as (?i)order \\d+"],
  when: ["Condition", "A SQL condition on the columns"],
  similar_to: ["Meaning", "A sentence like the rows that you want"],
  prompt: ["Prompt", "A question for a language model. A column's name in {braces} stands for its cell"],
  toml: ["TOML", "The keys of any [[rule]] table, one a line"],
};
export const SEARCHES_A_COLUMN = ["keywords", "pattern", "similar_to"];
const OF_ANY_KIND = ["name", "description", "label", "not_label", "enabled", "precision"];

// A keyword is in quotes of any kind, or runs to a comma, a semicolon or the end of its line.
const KEYWORD = /\s*(?:["“„«]([^"“”»\n]*)["“”»]|['‘]([^\n]*?)['’](?=\s*(?:[,;\n]|$)|\s+['‘])|([^,;\n\t]+))/g;
function keywordsIn(text) {
  const list = text.replace(/^\s*\[(\s*["'][^]*["'],?\s*)\]\s*$/, "$1"); // as pasted from a rules file
  return [...list.replace(/^[ \t]*[-*•][ \t]+/gm, "").matchAll(KEYWORD)].map(([, double, single, bare]) => (double ?? single ?? bare).trim()).filter(Boolean);
}

function testIn(kind, text) {
  if (kind === "keywords") return keywordsIn(text);
  return kind === "similar_to" ? text.split("\n").filter((line) => line.trim()) : text;
}

export const voteOption = (key, name) => JSON.stringify({ [key]: state.class_values[state.classes.indexOf(name)] });

// From a rule as the server describes it. Null if the fields can't show it.
export function fieldsOf(rule) {
  const { keys } = rule, kind = Object.keys(KINDS).find((each) => each in keys);
  if (!kind) return null;
  const list = [keys[kind]].flat();
  const query = kind === "keywords" ? list.map((word) => (/^['‘]|^[-*•] |[,;]/.test(word) ? `"${word}"` : word)).join(", ") : list.join("\n");
  if (JSON.stringify([testIn(kind, query)].flat()) !== JSON.stringify(list)) return null;
  const vote = rule.class === undefined ? "" : voteOption("not_label" in keys ? "not_label" : "label", rule.class);
  return { kind, query, vote, name: keys.name ?? "", column: rule.column ?? state.column ?? "", least: String(keys.min_similarity ?? "") };
}

// `base` are the keys that filled the fields with `seen`, and `now` is what these hold.
export function keysOf(base, seen, now) {
  const { kind } = now, isNewKind = kind !== seen.kind, isChanged = (id) => isNewKind || now[id] !== seen[id];
  const keys = Object.fromEntries(Object.entries(base).filter(([key]) => !isNewKind || OF_ANY_KIND.includes(key)));
  if (isChanged("name")) keys.name = now.name.trim() || undefined;
  if (now.vote !== seen.vote) Object.assign(keys, { label: undefined, not_label: undefined }, JSON.parse(now.vote || "{}"));
  if (SEARCHES_A_COLUMN.includes(kind) && isChanged("column")) keys.column = now.column;
  if (isChanged("query")) keys[kind] = testIn(kind, now.query);
  if (kind === "similar_to" && isChanged("least")) keys.min_similarity = now.least ? Number(now.least) : undefined;
  return keys;
}
