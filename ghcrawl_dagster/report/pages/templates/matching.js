// This script decides which repositories match what was typed. The report and the site share it.

// This matches a pasted address of a repository or an owner.
const ADDRESS = new RegExp(
  [
    /^(?:[\w+]+:\/\/[^/]+\/|git@[^:]+:|[\w-]+(?:\.[\w-]+)+\/)/, // scheme://host/ or git@host: or host.name/
    /(?<orgs>orgs\/(?=.))?/, // the prefix of an organization's pages
    /(?<owner>[\w-]+)/,
    /(?:\/(?<repository>[\w.-]+))?/,
  ].map((part) => part.source).join(""),
);

// Returns what the search needs of a repository. `names` has its present `owner/name` first, and then the former ones.
function searchEntry(names, otherText) {
  const lowerNames = names.map((name) => name.toLowerCase());
  return { names: lowerNames, text: [...lowerNames, otherText.toLowerCase()].join(" ") };
}

// Returns a function that tests whether an entry matches every word.
function matcherFor(typed) {
  const tests = searchWords(typed).map(testFor);
  return (entry) => tests.every((test) => test(entry));
}

function searchWords(typed) {
  const text = typed
    .toLowerCase()
    .replace(/\[[^\]]*\]\(([^)\s]+)[^)]*\)/g, " $1 ") // A Markdown link stands for its address.
    .replace(/ \/ /g, "/"); // A name that was copied from a page of GitHub has spaces around its slash.
  return text.split(/\s+/).map(withoutPunctuation).filter((word) => word !== "");
}

// A name or an address that was copied from a sentence brings its brackets and its full stop along.
function withoutPunctuation(word) {
  return word.replace(/^[<([{"'`“‘]+/, "").replace(/[>)\]}"'`”’.,;:!?]+$/, "");
}

// An address matches exactly that repository, or all of that owner's. Any other word may be anywhere in the text.
function testFor(word) {
  const address = word.match(ADDRESS);
  if (!address) {
    const wanted = word.includes("/") ? word.replace(/\.git$/, "") : word;
    return (entry) => entry.text.includes(wanted);
  }

  const { orgs, owner, repository } = address.groups;
  const prefix = `${owner}/`;
  if (orgs || !repository) return (entry) => entry.names.some((name) => name.startsWith(prefix));

  const fullName = `${owner}/${repository.replace(/\.git$/, "")}`;
  return (entry) => entry.names.includes(fullName);
}
