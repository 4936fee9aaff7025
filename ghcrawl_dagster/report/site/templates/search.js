// This script searches, filters and sorts all repositories. matching.js decides which match the words.
const ROWS_PER_STEP = 50;
const form = document.getElementById("filters");
const moreButton = document.getElementById("more");
const pickedBar = document.getElementById("picked");

let everything = []; // These are the ranked repositories, and the watched ones that have no rank.
let watched = [];
let isLoading = true;

async function loadRepositories() {
  watched = rowsOf(await loadData("watched")).map(withSearchEntry);
  everything = watched.filter((repo) => repo.rank === null);
  // The parts are in the order of rank, so the best known repositories can be found first.
  const parts = Array.from({ length: SITE.rankedPartCount }, (_, number) => loadData(`ranked-${number}`));
  for (const part of parts) {
    everything = everything.concat(rowsOf(await part).map(withSearchEntry));
    search();
  }
  isLoading = false;
  search();
  // After Back, the rows come too late for the browser to scroll to them by itself.
  if (history.state?.scrollY) scrollTo(0, history.state.scrollY);
}

function withSearchEntry(repo) {
  repo.entry = searchEntry([repo.name, ...repo.former_names], `${repo.description ?? ""} ${repo.language ?? ""}`);
  repo.age = dayNumber(SITE.day) - dayNumber(repo.created);
  return repo;
}

// Growth from no stars has no percentage, and comes before all growth that has one. An unknown gain comes last.
function sortValueFor(sort, period) {
  if (sort === "stars") return (repo) => repo.stars;
  const gainedColumn = `${period}_gained`;
  const percentColumn = `${period}_percent`;
  return (repo) => {
    const gained = repo[gainedColumn] ?? null;
    if (gained === null) return -Number.MAX_VALUE;
    if (sort === "gained") return gained;
    return repo[percentColumn] ?? (gained > 0 ? Number.MAX_VALUE : 0);
  };
}

// Sorting every repository would be slow. Plain numbers sort fast, and they tell which few can come first.
function firstInOrder(repos, count, { sort, period }) {
  const valueOf = sortValueFor(sort, period);
  const values = new Float64Array(repos.length);
  repos.forEach((repo, position) => (values[position] = valueOf(repo)));
  const lowestShown = values.toSorted().at(-count) ?? -Infinity;
  const contenders = repos.filter((_, position) => values[position] >= lowestShown);
  return contenders.sort((a, b) => valueOf(b) - valueOf(a)).slice(0, count);
}

function filterFor({ q, language, min_stars, max_stars, age, within }) {
  const matchesWords = matcherFor(q);
  const isBetween = (lowest, highest) => {
    const limits = [lowest ? Number(lowest) : -Infinity, highest ? Number(highest) : Infinity];
    return (value) => value >= limits[0] && value <= limits[1];
  };
  const hasStars = isBetween(min_stars, max_stars);
  const hasAge = isBetween(...age.split("-"));
  const group = within.startsWith("group:") ? within.slice("group:".length) : null;
  return (repo) =>
    (language === "" || repo.language === language) &&
    (group === null || repo.groups.includes(group)) &&
    hasStars(repo.stars) &&
    hasAge(Math.max(repo.age, 0)) &&
    matchesWords(repo.entry);
}

function search() {
  const choice = Object.fromEntries(new FormData(form));
  const candidates = choice.within === "" ? everything : watched;
  const matches = candidates.filter(filterFor(choice));
  const rowCount = history.state?.rowCount ?? ROWS_PER_STEP;
  const rows = firstInOrder(matches, rowCount, choice).map((repo) => resultRow(repo, choice));
  document.getElementById("results").replaceChildren(...rows);
  document.getElementById("shown").textContent = statusText(matches.length, candidates.length, choice);
  moreButton.hidden = matches.length <= rowCount;
  showPicked();
}

function statusText(matchCount, total, { within, period }) {
  if (isLoading) return `Loading… So far, ${thousands(matchCount)} of ${thousands(total)} match.`;
  if (matchCount === 0) return `None of these ${thousands(total)} matches. Try fewer words or filters.`;
  const usesList = within !== "" || SITE.rankedPartCount === 0;
  const days = (usesList ? SITE.listPeriods : SITE.crawlPeriods)[period];
  const source = usesList ? "the watch list" : "the crawls";
  const gains = days ? `Gains are from ${days.since} to ${days.until}, by ${source}.` : "Gains appear after the second crawl.";
  return `${thousands(matchCount)} of ${thousands(total)} match. ${gains}`;
}

function resultRow(repo, { within, period }) {
  const percent = percentText(repo[`${period}_percent`] ?? null);
  const isListsAmongCrawls = repo.rank === null && within === "" && SITE.rankedPartCount > 0;
  const note = repo[`${period}_note`] || (isListsAmongCrawls && "on the watch list");
  const tick = element("input", { type: "checkbox", value: repo.id, "aria-label": `Compare ${repo.name}` });
  return element("tr", {},
    element("td", { class: "pick" }, tick),
    element("td", { class: "rank wide" }, repo.rank === null ? "watched" : thousands(repo.rank)),
    element("td", {},
      element("a", { class: "name", href: repositoryAddress([repo.id]) }, repo.name),
      " ",
      repo.is_archived && element("span", { class: "tag" }, "archived"),
      repo.former_names.length > 0 && element("small", {}, `Formerly ${repo.former_names.join(", ")}`),
      repo.description && element("small", { class: "description" }, element("bdi", {}, repo.description))),
    element("td", { class: "wide muted language" }, repo.language),
    element("td", { class: "n" }, thousands(repo.stars)),
    element("td", { class: "n wide" }, percent),
    element("td", { class: "n" },
      gainElement(repo[`${period}_gained`] ?? null),
      element("small", { class: "narrow" }, percent),
      note && element("small", {}, note)));
}

// The ticked repositories are kept in the address, so that they outlast another search.
function pick(ids) {
  const parameters = new URLSearchParams(location.search);
  parameters.delete("id");
  for (const id of ids) parameters.append("id", id);
  history.replaceState(history.state, "", `?${parameters}`);
  showPicked();
}

function showPicked() {
  const ids = addressedIds();
  for (const tick of document.querySelectorAll(".pick input")) {
    tick.checked = ids.includes(Number(tick.value));
    tick.disabled = !tick.checked && ids.length >= SITE.maxCompared;
  }
  const link = pickedBar.querySelector("a");
  link.href = repositoryAddress(ids);
  link.textContent = ids.length === 1 ? "Show the ticked one" : `Compare ${ids.length}`;
  pickedBar.hidden = ids.length === 0;
}

document.getElementById("results").addEventListener("change", ({ target }) => {
  const otherIds = addressedIds().filter((id) => id !== Number(target.value));
  pick(target.checked ? [...otherIds, target.value] : otherIds);
});
document.getElementById("results").addEventListener("click", ({ target }) => {
  if (target.matches("a")) history.replaceState({ ...history.state, scrollY }, "");
});
pickedBar.querySelector("button").addEventListener("click", () => pick([]));
moreButton.addEventListener("click", () => {
  history.replaceState({ rowCount: (history.state?.rowCount ?? ROWS_PER_STEP) + ROWS_PER_STEP }, "");
  search();
});

bindToAddress(form, search);
loadRepositories().catch((error) => showProblem(error.message));
