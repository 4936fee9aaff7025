// This script hides the rows of the report's table that do not match every word in the search box.
const searchBox = document.getElementById("search");
const statusLine = document.getElementById("shown");
const entries = [...document.getElementById("leaders").rows].map(readEntry);

// This matches a pasted address of a repository or an owner.
const ADDRESS = new RegExp(
  [
    /^<?/, // an optional angle bracket
    /(?:[\w+]+:\/\/[^/]+\/|git@[^:]+:|[\w-]+(?:\.[\w-]+)+\/)/, // scheme://host/ or git@host: or host.name/
    /(?:orgs\/(?=.))?/, // the prefix of an organization's pages
    /(?<owner>[\w-]+)/,
    /(?:\/(?<repository>[\w.-]+))?/,
  ].map((part) => part.source).join(""),
);

// Returns a row with its repository's name and all of its searchable text, both in lower case.
function readEntry(row) {
  const searchableParts = [...row.querySelectorAll(".name, small, .language")];
  return {
    row,
    name: row.querySelector(".name").textContent.toLowerCase(),
    text: searchableParts.map((part) => part.textContent).join(" ").toLowerCase(),
  };
}

// Returns a function that tests an entry. An address matches exactly that repository, or all of that owner's.
function matcherFor(word) {
  const address = word.match(ADDRESS);
  if (!address) return (entry) => entry.text.includes(word);

  const { owner, repository } = address.groups;
  const isOwnerAddress = !repository || word.includes(`/orgs/${owner}`);
  if (isOwnerAddress) return (entry) => entry.name.startsWith(`${owner}/`);

  const fullName = `${owner}/${repository.replace(/\.git$/, "")}`;
  return (entry) => entry.name === fullName;
}

function searchWords() {
  // A name that was copied from a page of GitHub has spaces around its slash.
  const text = searchBox.value.toLowerCase().replace(/ \/ /g, "/");
  return text.split(/\s+/).filter((word) => word !== "");
}

function search() {
  const matchers = searchWords().map(matcherFor);
  let matchCount = 0;
  for (const entry of entries) {
    const isMatch = matchers.every((matches) => matches(entry));
    entry.row.hidden = !isMatch;
    if (isMatch) matchCount += 1;
  }

  if (matchers.length === 0) {
    statusLine.textContent = "";
  } else if (matchCount === 0) {
    statusLine.textContent = statusLine.dataset.none;
  } else {
    statusLine.textContent = `${matchCount.toLocaleString("en")} of ${entries.length.toLocaleString("en")} match`;
  }
}

searchBox.addEventListener("input", () => {
  search();
  document.querySelector(".scroll").scrollTop = 0;
});
// After the Back button, the browser refills the box without an input event. Some browsers do that only after
// the pageshow event, so the search is put off until then.
addEventListener("pageshow", () => setTimeout(search));
