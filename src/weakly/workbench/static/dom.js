// Building the page. Strings only ever become text nodes, so no cell or name can be markup.

export const $ = (selector) => document.querySelector(selector);

const present = (children) => children.flat(Infinity).filter((each) => each || each === 0);

// el("p.note", { title }, "text", child). The properties are optional, and empty children are dropped.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...present(children));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

// Replace what `parent` holds. The keyboard keeps its place: on the same id, or else in `parent`.
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...present(children));
  if (!focused || focused.isConnected) return;
  const same = document.getElementById(focused.id);
  if (!same) parent.tabIndex = -1;
  (same ?? parent).focus({ preventScroll: true });
}

// `options` are [value, text] pairs. The choice stays if it is still among them.
export function setOptions(select, options, chosen = select.value) {
  fill(select, options.map(([value, text]) => el("option", { value, title: text, selected: value === chosen }, text)));
  return select;
}

export function segments(fieldset, options, chosen, choose) {
  const radio = (value) =>
    el("input", { type: "radio", name: fieldset.id, id: `${fieldset.id}-${value}`, checked: value === chosen, onchange: () => choose(value) });
  fill(fieldset, options.map(([value, ...text]) => el("label", radio(value), text)));
}

export function bar(share, ...children) {
  const node = el("span.share", children);
  node.style.setProperty("--share", share);
  return node;
}

export const empty = (title, ...text) => el("div.empty", el("b", title), el("p", text));

export const isTyping = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]") ||
  event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");

// A double click on a control is one click. By its second half, what is under the pointer may have changed.
let beganOnControl = false;
function dropSecondHalf(event) {
  if (event.detail < 2) beganOnControl = Boolean(event.target.closest("button:not(.repeats), a, .title input"));
  else if (beganOnControl) {
    event.preventDefault();
    event.stopPropagation();
  }
}
for (const type of ["mousedown", "click"]) addEventListener(type, dropSecondHalf, { capture: true });

// What is typed but not yet applied outlasts a reload. The path is new at each start of the workbench.
export const remember = (key, value) => sessionStorage.setItem(location.pathname + key, JSON.stringify(value));
export const recall = (key) => JSON.parse(sessionStorage.getItem(location.pathname + key));

let toastTimer;
export function toast(text, isProblem = false) {
  Object.assign($("#toast"), { textContent: text, className: isProblem ? "problem" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), isProblem ? 9000 : 2500);
}

export function confirmed(question, yes) {
  const dialog = $("#confirm");
  $("#question").textContent = question;
  $("#confirm .primary").textContent = yes;
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
