// The table of words. Users' text only ever enters the page as textContent or as an attribute.
const byId = id => document.getElementById(id);
const { words, pictures } = JSON.parse(byId("data").textContent);
const head = document.querySelector("#words thead tr"), body = document.querySelector("#words tbody");

const COLUMNS = {
  word: "Word", descriptions: "Descriptions", support: "Support", threshold: "Threshold",
  precision: "Precision", recall: "Recall", f1: "F1", average_precision: "Average precision",
};
const SCORES = ["precision", "recall", "f1", "average_precision"];
const CAPTIONS = {
  best: "It is one of this version's best matches.",
  under: "It is one of this version's best matches, but is under the threshold, so the word does not apply.",
  false: "A model that was not trained on this frame applied the word, though nobody had used it.",
  missed: "A model that was not trained on this frame did not apply the word, though people had used it.",
};
const PAGE = 100, MISTAKES_OF_A_KIND = 2, LONGEST_ENDING = 2;

// The history keeps this, so that Back and a reload show the table as it was left.
const view = { filter: "", support: 0, sortBy: "support", direction: -1, limit: PAGE, ...history.state };

const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const fold = text => text.trim().normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function matches(word, wanted) {
  const isInflected = form => form.length > 2 && wanted.startsWith(form) && wanted.length <= form.length + LONGEST_ENDING;
  return fold(word.word).includes(wanted) || [word.word, word.stem].map(fold).some(isInflected);
}

function compare(a, b) {
  const [x, y] = [a[view.sortBy], b[view.sortBy]];
  const bySupport = b.support - a.support || b.descriptions - a.descriptions;
  if (x === null || y === null) return (x === null) - (y === null) || bySupport;
  if (view.sortBy === "word") return view.direction * x.localeCompare(y);
  // Scores that are shown alike are ties.
  const asShown = value => SCORES.includes(view.sortBy) ? Number(value.toFixed(2)) : value;
  return view.direction * (asShown(x) - asShown(y)) || bySupport;
}

function drawPicture(cell, word, kind, place, probability) {
  const [frame, picture] = pictures[place], src = "data:image/webp;base64," + picture;
  const caption = `The probability of “${word.word}” is ${probability.toFixed(3)}. ${CAPTIONS[kind]}`;
  const button = add(cell, "button");
  add(button, "img", { src, className: kind, title: frame, alt: `${frame}. ${caption}` });
  button.onclick = () => {
    byId("enlarged").querySelector("img").src = src;
    byId("frame").textContent = frame;
    byId("caption").textContent = caption;
    byId("enlarged").showModal();
  };
}

function drawWord(word) {
  const row = add(body, "tr");
  add(row, "td", { textContent: word.word, tabIndex: -1 });
  for (const textContent of [word.descriptions, word.support, word.threshold.toFixed(3)]) add(row, "td", { textContent });
  if (word.f1 === null) add(row, "td", { textContent: `not tested: ${word.status}`, colSpan: SCORES.length, className: "soft" });
  else for (const score of SCORES) add(row, "td", { textContent: word[score].toFixed(2) });

  const [best, mistakes] = [0, 1].map(() => add(row, "td", { className: "pictures" }));
  const ofKind = wanted => word.examples.filter(([kind]) => kind === wanted).sort((a, b) => b[2] - a[2]);
  for (const [, place, probability] of ofKind("best")) {
    drawPicture(best, word, probability < word.threshold ? "under" : "best", place, probability);
  }
  const worst = [ofKind("false"), ofKind("missed").reverse()].flatMap(each => each.slice(0, MISTAKES_OF_A_KIND));
  for (const mistake of worst) drawPicture(mistakes, word, ...mistake);
}

function show(changes) {
  Object.assign(view, changes);
  history.replaceState(view, "");
  const wanted = fold(view.filter);
  const found = words.filter(word => word.support >= view.support && matches(word, wanted)).sort(compare);
  body.replaceChildren();
  found.slice(0, view.limit).forEach(drawWord);
  byId("more").hidden = found.length <= view.limit;
  byId("shown").textContent = `Showing ${Math.min(view.limit, found.length)} of ${found.length} words.`;
  Object.keys(COLUMNS).forEach((column, i) => {
    head.children[i].ariaSort = column !== view.sortBy ? "none" : view.direction > 0 ? "ascending" : "descending";
  });
}

for (const [column, textContent] of Object.entries(COLUMNS)) {
  add(add(head, "th"), "button", { textContent }).onclick = () =>
    show({ sortBy: column, direction: column === view.sortBy ? -view.direction : column === "word" ? 1 : -1 });
}
for (const textContent of ["Best matches", "Worst mistakes"]) add(head, "th", { textContent, className: "pictures" });

for (const name of ["filter", "support"]) {
  Object.assign(byId(name), { autocomplete: "off", value: view[name] });
  byId(name).oninput = event => show({ [name]: event.target.value });
}
byId("more").onclick = () => {
  const firstNew = view.limit;
  show({ limit: view.limit + 5 * PAGE });
  body.rows[firstNew].cells[0].focus();
};
byId("enlarged").onclick = event => event.target === byId("enlarged") && byId("enlarged").close();
show({});
