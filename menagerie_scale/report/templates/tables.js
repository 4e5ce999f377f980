// Sorting, filtering and folding of tables, and their fit to a narrow screen and to paper.

// Strings in `contents` become text nodes, so users' text stays text.
function element(tag, contents, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[contents].flat());
  return made;
}

{
  const ROWS_AT_FIRST = 10;
  const IDS = "[data-subject], td.id, td.name";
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
      heading.append(element("button", [...heading.childNodes], { onclick: () => sortBy(table, heading) }));
    }
  }

  // Rows with exactly this id keep out all others, and a part of an id is never taken for one.
  function matching(rows, text) {
    if (!text.trim()) return [rows, `${rows.length} rows.`];
    const texts = (row, cells) => [...row.querySelectorAll(cells)].map((cell) => cell.textContent);
    const query = rows.some((row) => texts(row, IDS).includes(text)) ? text : text.trim();
    const holds = (cell) => cell.toLowerCase().includes(query.toLowerCase());
    const found = rows.filter((row) => texts(row, "td:not(.number)").some(holds));
    const exact = found.filter((row) => texts(row, IDS).includes(query));
    if (exact.length) {
      const others = found.length - exact.length;
      const note = others ? ` Left out: ${others} that only resemble it.` : "";
      return [exact, `Rows with exactly “${query}”: ${exact.length} of ${rows.length}.${note}`];
    }
    const inIds = found.some((row) => texts(row, IDS).some(holds));
    const warning = inIds ? `No id or name here is exactly “${query}”. ` : "";
    return [found, `${warning}Rows that contain “${query}”: ${found.length} of ${rows.length}.`];
  }

  function addFilter(box) {
    const ariaLabel = `Filter ${box.querySelector("h3").textContent}`;
    const input = element("input", [], { type: "search", placeholder: "Filter rows", ariaLabel, spellcheck: false });
    const status = element("span", [], { role: "status" });
    const button = element("button", [], { className: "unfold" });
    box.querySelector("h3").after(element("div", [input, status], { className: "filter" }));
    box.querySelector(".scroll:last-of-type").after(button);

    function show() {
      const opened = box.classList.contains("opened");
      const parts = [...box.querySelectorAll("tbody")].map((body) => [...body.rows]);
      const [found, account] = matching(parts[0], input.value);
      const shown = opened ? found : found.slice(0, ROWS_AT_FIRST);
      for (const rows of parts) {
        rows.forEach((row, place) => (row.hidden = !shown.includes(parts[0][place])));
      }
      const cut = shown.length < found.length ? ` The first ${shown.length} are shown.` : "";
      status.textContent = account + cut;
      button.textContent = opened ? "See fewer" : `See all ${found.length} rows`;
      button.ariaExpanded = opened;
      button.hidden = found.length <= ROWS_AT_FIRST;
    }
    button.onclick = () => box.classList.toggle("opened");
    // Clicks on the button and on the headings arrive here after they have done their work.
    box.onclick = input.oninput = () => {
      show();
      markWide(box);
    };
    show();
  }

  function markWide(within) {
    const frames = [...within.querySelectorAll(".scroll:not(details:not([open]) *)")];
    const wide = frames.map((frame) => frame.scrollWidth > frame.clientWidth + 1);
    frames.forEach((frame, place) => {
      frame.classList.toggle("wide", wide[place]);
      if (wide[place]) frame.tabIndex = 0;
    });
  }

  // Headings stick to the top of their frame, which may itself have left the screen.
  function keepHeadingsInView() {
    const top = Math.max(0, document.querySelector(".menu").getBoundingClientRect().bottom);
    for (const frame of document.querySelectorAll(".opened .scroll")) {
      frame.querySelector("thead").style.top = `${Math.max(0, top - frame.getBoundingClientRect().top)}px`;
    }
  }

  // The print style shrinks the type of a table that needs more ems than the paper has.
  function measureForPrint() {
    const tables = [...document.querySelectorAll(".table table")];
    for (const table of tables) table.style = "width: min-content; min-width: 0";
    const ems = tables.map((table) => table.offsetWidth / parseFloat(getComputedStyle(table).fontSize));
    tables.forEach((table, place) => (table.style = `--ems: ${1.03 * ems[place]}`));
  }

  document.querySelectorAll("table.sortable").forEach(makeSortable);
  for (const box of document.querySelectorAll(".table")) {
    if (box.querySelector("tbody").rows.length > ROWS_AT_FIRST + 3) addFilter(box);
  }
  for (const event of ["DOMContentLoaded", "resize"]) addEventListener(event, () => markWide(document));
  addEventListener("toggle", (event) => markWide(event.target), { capture: true });
  addEventListener("scroll", keepHeadingsInView);
  addEventListener("beforeprint", measureForPrint);
}
