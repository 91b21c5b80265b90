// Figures as text, rounded as the commands round them.

export const number = (value) => value.toLocaleString("en-US");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export function percent(share) {
  if (share == null) return "–";
  if (share > 0 && share < 0.0005) return "<0.1%";
  const points = 100 * share, isTie = points % 1 === 0.25; // Python rounds that down, to even
  return `${(isTie ? points - 0.01 : points).toFixed(1)}%`;
}
export const interval = ([low, high]) => `${percent(low)} to ${percent(high)}`;
export const rightOf = ({ correct, labelled }) => `${number(correct)} of ${number(labelled)}`;
export const nameOf = ({ measure, of }) => (of === null ? measure : `${measure} of ${of}`);
