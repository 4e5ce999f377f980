// The search box, and the list of candidates. Only an exact match opens a card by itself.
const MOST_CANDIDATES = 200;
const folded = (text) => text.normalize().toLowerCase();
const shownIds = zoo.ids.map(shownId);
const foldedIds = shownIds.map(folded);

function listCandidates(subjects, status) {
  candidates = subjects.slice(0, MOST_CANDIDATES);
  const cut = subjects.length > MOST_CANDIDATES ? ` The first ${MOST_CANDIDATES} are listed.` : "";
  part("found").replaceChildren(...status, cut);
  part("candidates").replaceChildren(...candidates.map((subject) => (
    element("button", shownIds[subject], { className: "id", dir: "auto", onclick: () => select(subject) })
  )));
}

function markCandidate() {
  const list = part("candidates");
  candidates.forEach((subject, at) => {
    list.children[at].ariaCurrent = subject === selected;
    if (subject === selected) list.scrollTop = list.children[at].offsetTop - list.clientHeight / 3;
  });
}

function absence(id) {
  if (zoo.ids.length === zoo.allSubjects) return ["No subject has this id."];
  const held = `This page holds ${count(zoo.ids.length)} of the ${count(zoo.allSubjects)} subjects`;
  return [`${held}, and none with this id. To look among all, run `, command(id.startsWith("-") ? "subject DIR --" : "subject DIR", id)];
}

function findExactly(id) {
  const subject = zoo.ids.indexOf(id);
  search.value = subject < 0 ? id : "";
  listCandidates([], subject < 0 ? absence(id) : []);
  select(subject < 0 ? null : subject);
}

// An id with control characters can also be typed as the page spells it.
function exactMatch() {
  return [zoo.ids.indexOf(search.value), shownIds.indexOf(search.value.trim())].find((subject) => subject >= 0) ?? null;
}

search.oninput = () => {
  const wanted = search.value.trim();
  const exact = exactMatch();
  const fragment = folded(wanted);
  const partial = [...foldedIds.keys()].filter((subject) => subject !== exact && foldedIds[subject].includes(fragment));
  const status = exact === null ? absence(wanted) : ["Exact match."];
  const others = ` Other ids that contain it: ${count(partial.length)}.`;
  if (!wanted) listCandidates([], []);
  else if (!partial.length) listCandidates([], status);
  else listCandidates(exact === null ? partial : [exact, ...partial], [...status, others]);
  select(exact);
  part("side").scrollIntoView({ block: "nearest" });
};

search.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: 1 }[event.key];
  // Enter confirms an exact match, and must not slip on to someone else.
  const confirms = event.key === "Enter" && exactMatch() !== null;
  if (!step || confirms || !candidates.length) return;
  event.preventDefault();
  select(candidates[clamp(candidates.indexOf(selected) + step, [0, candidates.length - 1])]);
};
