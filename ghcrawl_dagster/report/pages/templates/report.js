// This script hides the rows of the report's table that do not match the search box.
const searchBox = document.getElementById("search");
const statusLine = document.getElementById("shown");
const rows = [...document.getElementById("leaders").rows];
const entries = rows.map(readEntry);

function readEntry(row) {
  const textOf = (selector) => row.querySelector(selector)?.textContent ?? "";
  const formerNames = textOf(".former").split(" ").filter((name) => name !== "");
  return searchEntry([textOf(".name"), ...formerNames], `${textOf(".description")} ${textOf(".language")}`);
}

function search() {
  const matches = matcherFor(searchBox.value);
  rows.forEach((row, position) => (row.hidden = !matches(entries[position])));
  const matchCount = rows.filter((row) => !row.hidden).length;

  if (searchBox.value.trim() === "") {
    statusLine.textContent = "";
  } else if (matchCount === 0) {
    statusLine.textContent = statusLine.dataset.none;
  } else {
    statusLine.textContent = `${matchCount.toLocaleString("en")} of ${rows.length.toLocaleString("en")} match`;
  }
}

searchBox.addEventListener("input", () => {
  search();
  document.querySelector(".scroll").scrollTop = 0;
});
// After the Back button, the browser refills the box without an input event. Some browsers do that only after
// the pageshow event, so the search is put off until then.
addEventListener("pageshow", () => setTimeout(search));
