// Each row of a sortable table is a <tbody>, so that a rule's examples move with it.
// A cell sorts by its data-value, which for a name is its rank.
for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const isText = heading.classList.contains("text");
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : isText;
    const value = (body) => body.rows[0].cells[heading.cellIndex].dataset.value;
    const isBlank = (body) => value(body) === "";
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = rising ? "ascending" : "descending";
    table.append(
      ...[...table.tBodies].sort(
        (a, b) => isBlank(a) - isBlank(b) || (rising ? 1 : -1) * (value(a) - value(b)),
      ),
    );
    table.parentElement.scrollTop = 0;
  });
}

for (const button of document.querySelectorAll("tbody button")) {
  button.addEventListener("click", () => {
    const opens = button.ariaExpanded === "false";
    button.ariaExpanded = String(opens);
    if (opens) button.closest("tbody").scrollIntoView({ block: "nearest" });
  });
}

document.querySelector("#rules input")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const body of document.querySelectorAll("#rules tbody")) {
    const [rule, votes] = body.rows[0].cells;
    const text = [...rule.children, votes].map((each) => each.textContent).join("\n");
    body.classList.toggle("unmatched", !text.toLowerCase().includes(wanted));
  }
  document.querySelector("#no-rules").hidden = !!document.querySelector("#rules tbody:not(.unmatched)");
});

// Where a table scrolls sideways, part of a figure would read as another: "39 of 15" for
// "39 of 155". So a column shows whole, or as "…". The first column stays put, and hides others.
function markCutColumns(box) {
  const { rows } = box.querySelector("table");
  const [first, ...others] = [...rows[0].cells].map((cell) => cell.getBoundingClientRect());
  const left = first.right, right = box.getBoundingClientRect().left + box.clientWidth;
  others.forEach((column, i) => {
    const canFit = column.width < right - left;
    const cut = !canFit ? "" : column.left < left - 2 ? "left" : column.right > right + 2 ? "right" : "";
    if (cut === (rows[0].cells[i + 1].dataset.cut ?? "")) return;
    for (const row of rows) row.cells[i + 1]?.setAttribute("data-cut", cut);
  });
}

for (const box of document.querySelectorAll(".scroll:has(table)")) {
  const sizes = new ResizeObserver(() => markCutColumns(box));
  for (const each of [box, ...box.querySelector("tr").cells]) sizes.observe(each);
  box.addEventListener("scroll", () => markCutColumns(box));
}
