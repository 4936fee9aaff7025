// This script shows a chart for a README, with the Markdown that embeds it and its badge.
const choiceForm = document.getElementById("choice");
const addressField = document.getElementById("address");
const preview = document.getElementById("preview");
const chartSnippet = document.getElementById("chart-snippet");
const badgeSnippet = document.getElementById("badge-snippet");

// A site that is opened from disk does not know where it will be published.
if (location.protocol !== "file:") addressField.value = new URL(".", location).href;

function showSnippets() {
  const { value: stem, text: title } = choiceForm.elements.chart.selectedOptions[0];
  const chartPath = `charts/${encodeURIComponent(stem)}`;
  preview.src = `${chartPath}.svg?${SITE.build}`;
  preview.alt = `The stars of ${title} over time`;
  document.getElementById("dark-preview").srcset = `${chartPath}-dark.svg?${SITE.build}`;

  const site = (addressField.value.trim() || addressField.placeholder).replace(/\/*$/, "/");
  const isRepository = /^\d+$/.test(stem);
  const page = site + (isRepository ? repositoryAddress([stem]) : "index.html");
  chartSnippet.querySelector("textarea").value = [
    `<a href="${escaped(page)}">`,
    "  <picture>",
    `    <source media="(prefers-color-scheme: dark)" srcset="${escaped(site + chartPath)}-dark.svg">`,
    `    <img alt="${escaped(preview.alt)}" src="${escaped(site + chartPath)}.svg">`,
    "  </picture>",
    "</a>",
  ].join("\n");

  const badge = `https://img.shields.io/endpoint?url=${encodeURIComponent(`${site}badges/${stem}.json`)}`;
  badgeSnippet.querySelector("textarea").value = `[![GitHub stars](${badge})](${page})`;
  badgeSnippet.hidden = !isRepository;
  for (const button of document.querySelectorAll(".snippet button")) button.textContent = "Copy";
}

function escaped(text) {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

for (const snippet of [chartSnippet, badgeSnippet]) {
  snippet.querySelector("button").addEventListener("click", async ({ target }) => {
    const textarea = snippet.querySelector("textarea");
    textarea.select(); // Over plain HTTP there is no clipboard, and the reader copies the selection instead.
    await navigator.clipboard.writeText(textarea.value);
    target.textContent = "Copied";
  });
}
preview.addEventListener("error", () => showProblem("This site no longer has that chart."));
bindToAddress(choiceForm, showSnippets);
