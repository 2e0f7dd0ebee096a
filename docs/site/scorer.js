// Sphinx's search ignores numbers, so "Theorem 7" matches every theorem. This puts first the
// notebooks that cover the result asked for. tools/book.py appends COVERS.
var Scorer = {
  score: ([page, title, anchor, , score]) => {
    const query = (new URLSearchParams(location.search).get("q") || "").trim().toLowerCase();
    const covered = (COVERS[page] || []).some((result) => result.toLowerCase() === query);
    const named = title.toLowerCase().split(":")[0] === query;
    return anchor ? score : score + 100 * covered + 200 * named;
  },
  objNameMatch: 50,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
