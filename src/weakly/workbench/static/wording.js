// Figures as text, rounded as the commands round them.

export const number = (value) => value.toLocaleString("en-US");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const interval = ([low, high]) => `${percent(low)} to ${percent(high)}`;
export const rightOf = ({ correct, labelled }) => `${number(correct)} of ${number(labelled)}`;
