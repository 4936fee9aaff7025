// This script shows the repositories that the address names: one by itself, or several side by side.
const PERIODS = ["day", "week", "month"];
const OBSERVED = "observed";
const viewForm = document.getElementById("view");

// Returns a repository's row of its shard, or null if it is not on the site. `watch` has what only a sync reads.
async function loadRepository(id) {
  const places = await loadData(`places-${id % SITE.placesFileCount}`);
  if (!(id in places)) return null;
  const repo = rowsOf(await loadData(`shard-${places[id]}`)).find((row) => row.id === id);
  repo.watch = repo.is_watched ? await loadData(`watched-${id}`) : null;
  return repo;
}

async function showRepositories() {
  const ids = addressedIds();
  const repos = (await Promise.all(ids.slice(0, SITE.maxCompared).map(loadRepository))).filter(Boolean);
  const searchLink = element("a", { href: "search.html" }, "Search for another.");
  if (repos.length === 0) {
    showProblem("This repository is not on the site. It may have left the ranking or the watch list. ", searchLink);
    return;
  }
  if (ids.length > SITE.maxCompared) {
    showProblem(`At most ${SITE.maxCompared} repositories are compared, so the others are left out.`);
  } else if (repos.length < ids.length) {
    showProblem(`${ids.length - repos.length} of these repositories left the ranking or the watch list, and cannot be shown.`);
  }
  document.getElementById("repositories").hidden = false;
  document.title = `${repos.map((repo) => repo.name).join(", ")} · GitHub stars`;
  document.getElementById("heading").append(...(repos.length === 1 ? headingOfOne(repos[0]) : headingOfSeveral(repos)));
  showWarnings(repos);
  showFacts(repos);
  showCharts(repos);
}

function headingOfOne(repo) {
  const link = (href, text, attributes = {}) => element("a", { href, ...attributes }, text);
  const figure = (value, label) => element("div", {}, value, element("small", {}, label));
  // These are the crawls' gains if there are any. While the history is short, two periods can be the same days.
  const gains = PERIODS.map((period) => crawlGain(repo, period) ?? listGain(repo, period)).filter(Boolean);
  const gainsByLength = new Map(gains.map((gain) => [lengthOf(gain), gain]));
  const namePath = repo.name.split("/").map(encodeURIComponent).join("/");
  return [
    element("h1", {}, repo.name, " ", repo.is_archived && element("span", { class: "tag" }, "archived")),
    element("p", {}, element("bdi", {}, repo.description)),
    element("p", { class: "links" },
      SITE.website && link(`${SITE.website}/${namePath}`, "On GitHub"),
      repo.homepage && link(repo.homepage, "Homepage", { rel: "nofollow noreferrer" }),
      link(`search.html?id=${repo.id}`, "Compare with others"),
      repo.watch && link(`charts.html?chart=${repo.id}`, "Chart and badge for a README")),
    element("div", { class: "figures" },
      figure(element("b", {}, thousands(repo.stars)), "stars"),
      repo.rank !== null && figure(element("b", {}, `#${thousands(repo.rank)}`), "in the ranking"),
      ...[...gainsByLength].map(([length, gain]) => figure(gainElement(gain.gained), `in ${length}`))),
  ];
}

function headingOfSeveral(repos) {
  const changeLink = element("a", { href: `search.html?${idParameters(repos.map((repo) => repo.id))}` }, "Add others");
  return [element("h1", {}, `${repos.length} repositories compared`), element("p", { class: "links" }, changeLink)];
}

function crawlGain(repo, period) {
  const gained = repo[`${period}_gained`];
  return gained === null ? null : { gained, percent: repo[`${period}_percent`], ...SITE.crawlPeriods[period] };
}

function listGain(repo, period) {
  const gain = repo.watch?.gains[period];
  return gain && gain.gained !== null ? gain : null;
}

// A gain is between the days that were read, so it can cover more or less than its period.
function lengthOf({ since, until }) {
  const days = dayNumber(until) - dayNumber(since);
  return ["under a day", "1 day"][days] ?? `${days} days`;
}

function showWarnings(repos) {
  const [first, ...others] = repos.flatMap((repo) => repo.watch?.warnings ?? []);
  if (!first) return;
  const notice = document.getElementById("warnings");
  const summary = element("summary", {}, `${first} (${others.length} more)`);
  notice.append(others.length === 0 ? first : element("details", {}, summary, others.join(" ")));
  notice.hidden = false;
}

// Returns the cells of a repository's column, by their labels. A value that is not known is null.
function factsOf(repo) {
  const count = (number) => (number === null ? null : thousands(number));
  const gainCell = (gain) => {
    if (!gain) return null;
    const note = `${lengthOf(gain)} to ${gain.until}${gain.source ? `, ${gain.source}` : ""}`;
    return element("span", {}, gainElement(gain.gained), ` ${percentText(gain.percent)}`, element("small", {}, note));
  };
  const gainRows = (label, gainOf) => Object.fromEntries(PERIODS.map((period) => [label(period), gainCell(gainOf(period))]));
  return {
    "Stars": count(repo.stars),
    "Rank": count(repo.rank),
    ...gainRows((period) => `A ${period}, by the crawls`, (period) => crawlGain(repo, period)),
    ...gainRows((period) => `A ${period}, by the watch list`, (period) => listGain(repo, period)),
    "Groups": repo.watch?.groups.join(", "),
    "Former names": repo.former_names.join(", "),
    "Language": repo.language,
    "Created": repo.created,
    "Archived": repo.is_archived && "Yes",
    "Licence": repo.license === "NOASSERTION" ? "Other" : repo.license,
    "Topics": repo.topics?.join(", "),
    "Last push": repo.pushed,
    "Forks": count(repo.fork_count),
    "Commits": count(repo.commit_count),
    "Issues": count(repo.issue_count),
    "Open issues": count(repo.open_issue_count),
    "Pull requests": count(repo.pull_request_count),
    "Details read on": repo.details_read,
    ...repo.watch?.facts,
  };
}

function showFacts(repos) {
  const columns = repos.map(factsOf);
  const labels = [...new Set(columns.flatMap(Object.keys))].filter((label) => columns.some((facts) => facts[label]));
  const rows = labels.map((label) => {
    const cells = columns.map((facts) => element("td", {}, element("bdi", {}, facts[label] || "–")));
    return element("tr", {}, element("th", { scope: "row" }, label), ...cells);
  });
  const table = document.getElementById("facts");
  table.classList.toggle("single", repos.length === 1);
  if (repos.length > 1) {
    const names = repos.map((repo, colour) => element("th", { scope: "col" }, nameWithKey(repo, colour)));
    table.append(element("thead", {}, element("tr", {}, element("th", {}), ...names)));
  }
  table.append(element("tbody", {}, ...rows));
  document.getElementById("two-gains").hidden = !repos.some((repo) => repo.watch && repo.rank !== null);
}

function nameWithKey(repo, colour) {
  return element("a", { class: `keyed colour-${colour}`, href: repositoryAddress([repo.id]) }, repo.name);
}

// Adds up a shard's daily changes. The rank is zero on a day on which the repository was not ranked.
function crawlPoints(repo) {
  const points = { stars: [], ranks: [] };
  let stars = 0;
  let rank = 0;
  SITE.crawlDays.forEach((date, position) => {
    stars += repo.star_changes[position];
    rank += repo.rank_changes[position];
    points.stars.push([dayNumber(date), rank === 0 ? null : stars]);
    points.ranks.push([dayNumber(date), rank === 0 ? null : rank]);
  });
  return points;
}

function starLines(repo, colour) {
  if (!repo.watch) return [{ name: repo.name, colour, source: OBSERVED, points: crawlPoints(repo).stars }];
  return Object.entries(repo.watch.lines).map(([source, counts]) => {
    return { name: repo.name, colour, source, points: counts.map(([date, count]) => [dayNumber(date), count]) };
  });
}

function fromDay(line, firstDay) {
  return { ...line, points: line.points.filter(([day]) => day >= firstDay) };
}

// Each line then starts at zero, on its first known day.
function asGain(line) {
  const start = line.points.find(([, value]) => value !== null)?.[1];
  return { ...line, points: line.points.map(([day, value]) => [day, value === null ? null : value - start]) };
}

function showCharts(repos) {
  const allStarLines = repos.flatMap(starLines);
  const sources = Object.keys(SITE.sources).filter((source) => allStarLines.some((line) => line.source === source));
  const hasTwoSources = sources.length > 1;
  for (const line of allStarLines) {
    line.isDashed = hasTwoSources && line.source === OBSERVED;
    line.label = [repos.length > 1 ? line.name : "", hasTwoSources ? `(${line.source})` : ""].join(" ");
  }
  const style = (source) => (source === OBSERVED ? "Dashed. " : "Solid. ");
  const sourceNotes = sources.map((source) => (hasTwoSources ? style(source) : "") + SITE.sources[source]);
  document.getElementById("sources").textContent = sourceNotes.join(" ");
  if (repos.length > 1) document.getElementById("legend").append(...repos.map(legendItem));

  const rankLines = repos.map((repo, colour) => ({ label: repo.name, colour, points: crawlPoints(repo).ranks }));
  const wasEverRanked = rankLines.some((line) => line.points.some(([, rank]) => rank !== null));
  document.getElementById("rank-section").hidden = !wasEverRanked;

  const starChart = new Chart(document.getElementById("stars"));
  const rankChart = new Chart(document.getElementById("ranks"));
  bindToAddress(viewForm, () => {
    const { show, days } = Object.fromEntries(new FormData(viewForm));
    const firstDay = days ? dayNumber(SITE.day) - Number(days) : -Infinity;
    const lines = allStarLines.map((line) => fromDay(line, firstDay));
    if (show === "gained") starChart.show(lines.map(asGain), { format: signed });
    else starChart.show(lines);
    rankChart.show(rankLines.map((line) => fromDay(line, firstDay)), { isRank: true });
  });
}

function legendItem(repo, colour, repos) {
  const href = repositoryAddress(repos.filter((other) => other !== repo).map((other) => other.id));
  const removeLink = element("a", { class: "remove", href, "aria-label": `Remove ${repo.name}` }, "×");
  return element("li", {}, nameWithKey(repo, colour), removeLink);
}

showRepositories().catch((error) => showProblem(error.message));
