"use strict";
{
  const ROWS_AT_FIRST = 10; // As in .folded of page.css.
  const collator = new Intl.Collator("en", { numeric: true });

  function sortBy(table, heading) {
    const numeric = heading.classList.contains("number");
    const was = heading.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : numeric;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      return numeric ? cell.dataset.order : cell.textContent;
    };
    const compare = numeric ? (a, b) => a - b : collator.compare;
    const rows = [...table.tBodies[0].rows];
    const filled = rows.filter(key);
    filled.sort((a, b) => (descending ? -1 : 1) * compare(key(a), key(b)));
    table.tBodies[0].append(...filled, ...rows.filter((row) => !key(row)));
  }

  function makeSortable(table) {
    for (const heading of table.tHead.rows[0].cells) {
      const button = document.createElement("button");
      button.append(...heading.childNodes);
      button.onclick = () => sortBy(table, heading);
      heading.append(button);
    }
  }

  function fold(box, rows) {
    const button = document.createElement("button");
    const inPrint = document.createElement("span");
    button.className = "unfold";
    inPrint.textContent = " in the report's file";
    button.onclick = () => {
      const folded = box.classList.toggle("folded");
      button.replaceChildren(folded ? `See all ${rows} rows` : "See fewer", inPrint);
    };
    button.onclick();
    box.querySelector(".scroll").after(button);
  }

  document.querySelectorAll("table.sortable").forEach(makeSortable);
  for (const box of document.querySelectorAll(".table")) {
    const rows = box.querySelector("tbody").rows.length;
    if (rows > ROWS_AT_FIRST + 3) fold(box, rows);
  }
}
