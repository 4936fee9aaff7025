const box = document.getElementById("search");
const shown = document.getElementById("shown");
const rows = [...document.getElementById("leaders").rows].map((row) => ({
  row,
  name: row.querySelector(".name").textContent.toLowerCase(),
  text: [...row.querySelectorAll(".name, small, .language")].map((part) => part.textContent).join(" ").toLowerCase(),
}));

// A pasted address means exactly that repository, or all of that owner.
function test(word) {
  const address = word.match(/^<?(?:[\w+]+:\/\/[^/]+\/|git@[^:]+:|[\w-]+(?:\.[\w-]+)+\/)(?:orgs\/(?=.))?([\w-]+)(?:\/([\w.-]+))?/);
  if (!address) return ({ text }) => text.includes(word);
  const [, owner, repository] = address;
  if (!repository || word.includes(`/orgs/${owner}`)) return ({ name }) => name.startsWith(`${owner}/`);
  return ({ name }) => name === `${owner}/${repository.replace(/\.git$/, "")}`;
}

function search() {
  const tests = box.value.toLowerCase().replace(/ \/ /g, "/").split(/\s+/).filter(Boolean).map(test);
  for (const each of rows) each.row.hidden = !tests.every((holds) => holds(each));
  const found = rows.filter(({ row }) => !row.hidden).length;
  const count = `${found.toLocaleString("en")} of ${rows.length.toLocaleString("en")} match`;
  shown.textContent = !tests.length ? "" : found ? count : shown.dataset.none;
}

box.addEventListener("input", () => {
  search();
  document.querySelector(".scroll").scrollTop = 0;
});
// After Back, the browser refills the box without an input event, and some do so only after this one.
addEventListener("pageshow", () => setTimeout(search));
