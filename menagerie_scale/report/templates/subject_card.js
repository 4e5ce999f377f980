// A subject's card and tooltip, and the links that lead to the card from any id.
const ADDRESS = "#subject=";
const MOST_PARTNERS = 8;
let followedLink = null; // The link outside the card that last opened it.
const addressOf = (id) => ADDRESS + encodeURIComponent(id);
const linkTo = (id, text = shownId(id)) => element("a", text, { href: addressOf(id), dir: "auto", className: "subject" });

// The id is quoted for a POSIX shell, with each control character as $'\xNN'.
function command(words, id) {
  const bytes = (character) => `'$'${encodeURIComponent(character).replaceAll("%", "\\x")}''`;
  const quoted = `'${id.replaceAll("'", "'\\''").replace(/[\p{Cc}\p{Cf}]/gu, bytes)}'`;
  return element("code", `menagerie ${words} ${/^[\w@%+:,./-]+$/.test(id) ? id : quoted}`);
}

function partnersOf(subject) {
  const own = zoo.ids[subject];
  const pairs = zoo.pairs.filter((pair) => pair.subject_ids.includes(own)).slice(0, MOST_PARTNERS);
  return pairs.map((pair) => ({ ...pair, id: pair.subject_ids.find((id) => id !== own) }));
}

function factsOf(subject) {
  const animals = zoo.colourings[0].filter((series) => series.members.includes(subject));
  const singular = (series) => series.label.replace(/s$/, "");
  const errors = (side) => `${count(zoo[`${side}_errors`][subject])} of ${count(zoo[`${side}_count`][subject])}`;
  const lines = [
    animals.map(singular).join(" \u00b7 "),
    ...zoo.groups.map(({ column, names, numbers }) => [element("bdi", column), ": ", element("bdi", names[numbers[subject]])]),
    `False rejects: ${errors("genuine")}`,
    `False accepts: ${errors("impostor")}`,
  ];
  if (zoo.failures[subject]) lines.push(`Failed comparisons: ${count(zoo.failures[subject])}`);
  for (const [axis, value, side] of [[zoo.across, zoo.x[subject], "genuine"], [zoo.up, zoo.y[subject], "impostor"]]) {
    const lacking = zoo[`${side}_count`][subject] ? `value for "${axis.label}"` : `${side} score`;
    if (value === null) lines.push(element("strong", `No dot: this subject has no ${lacking}.`));
    else lines.push(`${axis.label}: ${axis.is_rate ? `${+(100 * value).toPrecision(3)}%` : value}`);
  }
  const id = element("div", element("bdi", shownId(zoo.ids[subject])), { className: "id" });
  return [id, ...lines.map((line) => element("div", line))];
}

function partnerTable(partners) {
  const row = (tag, cells) => element("tr", cells.map((cell) => element(tag, cell)));
  const rows = partners.map((each) => row("td", [linkTo(each.id), count(each.false_matches), each.score]));
  return element("table", [row("th", ["Confused with", "False accepts", "Best score"]), ...rows]);
}

function errorsNote(partners) {
  const others = zoo.impostor_errors[selected] - partners.reduce((sum, each) => sum + each.false_matches, 0);
  const unnamed = others ? `False accepts with people not named here: ${count(others)}. ` : "";
  const words = zoo.pseudonymized ? "errors DIR SOURCE... --key KEYFILE --subject" : "errors DIR --subject";
  const advice = `${unnamed}To list every error, with this report's folder as DIR:`;
  return element("p", [advice, command(words, zoo.ids[selected])], { className: "note" });
}

function showCard() {
  card.hidden = selected === null;
  if (card.hidden) return;
  const blocks = factsOf(selected);
  const partners = partnersOf(selected);
  if (search.value.trim() && selected !== exactMatch()) blocks.unshift(element("mark", "Not the id that you typed"));
  if (partners.length) blocks.push(partnerTable(partners));
  if (zoo.impostor_errors[selected] || zoo.genuine_errors[selected]) blocks.push(errorsNote(partners));
  part("facts").replaceChildren(...blocks);
}

function showTip(subject) {
  tip.hidden = subject === undefined;
  if (tip.hidden) return;
  tip.replaceChildren(...factsOf(subject));
  const beside = (pixel, size, room) => clamp(pixel > room / 2 ? pixel - size - 12 : pixel + 12, [0, room - size]);
  const [x, y] = plot.place(subject);
  positioned(tip, [beside(x, tip.offsetWidth, canvas.clientWidth), beside(y, tip.offsetHeight, canvas.clientHeight)]);
}

// The address names the selected subject, so that Back, a reload and a copied link all work.
function openAddress({ scroll }) {
  if (!location.hash.startsWith(ADDRESS)) return;
  findExactly(new URLSearchParams(location.hash.slice(1)).get("subject"));
  if (!scroll) return;
  part("stage").scrollIntoView();
  card.scrollIntoView({ block: "nearest" });
  card.focus();
}

// A finding can name someone who is not in the scores, and so has no card.
const idsWithCards = new Set(zoo.ids);
for (const mark of document.querySelectorAll("[data-subject]")) {
  const id = decodeURIComponent(mark.dataset.subject) || mark.textContent;
  if (idsWithCards.has(id)) mark.replaceChildren(linkTo(id, mark.textContent));
}
addEventListener("click", (event) => {
  const link = event.target.closest("a.subject");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // The address must change before the page scrolls, or Back would not return to the table.
  event.preventDefault();
  if (!card.contains(link)) followedLink = link;
  history.pushState(null, "", link.hash);
  openAddress({ scroll: true });
});
addEventListener("hashchange", () => {
  openAddress({ scroll: false });
  // After Back, the Tab key must go on from the link, and not from the card.
  const cardWasLeft = !location.hash.startsWith(ADDRESS) && card.contains(document.activeElement);
  if (cardWasLeft) followedLink?.focus({ preventScroll: true });
});
addEventListener("DOMContentLoaded", () => openAddress({ scroll: true }));
part("close").onclick = () => {
  select(null);
  canvas.focus();
};
