// Each row of a sortable table is a <tbody>, so that a rule's examples move with it.
for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const isText = heading.classList.contains("text");
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : isText;
    const cell = (body) => body.rows[0].cells[heading.cellIndex];
    const isBlank = (body) => cell(body).dataset.value === "";
    const compare = isText
      ? (a, b) => a.textContent.localeCompare(b.textContent, undefined, { numeric: true })
      : (a, b) => a.dataset.value - b.dataset.value;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = rising ? "ascending" : "descending";
    table.append(
      ...[...table.tBodies].sort(
        (a, b) => isBlank(a) - isBlank(b) || (rising ? 1 : -1) * compare(cell(a), cell(b)),
      ),
    );
    table.parentElement.scrollTop = 0;
  });
}

for (const button of document.querySelectorAll("tbody button")) {
  button.addEventListener("click", () => {
    const examples = button.closest("tr").nextElementSibling;
    examples.hidden = !examples.hidden;
    button.ariaExpanded = String(!examples.hidden);
    if (!examples.hidden) button.closest("tbody").scrollIntoView({ block: "nearest" });
  });
}

document.querySelector("#rules input")?.addEventListener("input", ({ target }) => {
  const bodies = [...document.querySelectorAll("#rules tbody")];
  for (const body of bodies) {
    const [rule, votes] = body.rows[0].cells;
    const text = [...rule.children, votes].map((each) => each.textContent).join("\n");
    body.hidden = !text.toLowerCase().includes(target.value.trim().toLowerCase());
  }
  document.querySelector("#no-rules").hidden = bodies.some((body) => !body.hidden);
});
