// Every page loads this script. It loads data, builds elements, and keeps a form and the page's address in step.
const SITE = JSON.parse(document.getElementById("site-settings").textContent);
const DAY_MS = 86_400_000;

const thousands = (number) => number.toLocaleString("en");
const signed = (number) => number.toLocaleString("en", { signDisplay: "always" });
const dayNumber = (isoDate) => Date.parse(isoDate) / DAY_MS;
const isoDate = (day) => new Date(day * DAY_MS).toISOString().slice(0, 10);
const repositoryAddress = (ids) => `repository.html?${idParameters(ids)}`;
const idParameters = (ids) => ids.map((id) => `id=${id}`).join("&");

function percentText(percent) {
  if (percent === null) return "";
  const decimals = percent !== 0 && Math.abs(percent) < 1 ? 2 : 1;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return `${percent.toLocaleString("en", { signDisplay: "always", ...digits })}%`;
}

// A child that is a string becomes text, never markup. Empty children are left out.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

function gainElement(gained) {
  if (gained === null) return element("span", { class: "muted" }, "not known");
  return element("b", { class: gained > 0 ? "gain" : "" }, signed(gained));
}

function showProblem(...children) {
  const notice = document.getElementById("problem");
  notice.replaceChildren(...children);
  notice.hidden = false;
}

// Each data file calls this function. data_files.py describes the format.
const receivedData = new Map();
function receiveData(name, build, encoded) {
  receivedData.set(name, { build, encoded });
}

const loadedData = new Map();
function loadData(name) {
  if (!loadedData.has(name)) loadedData.set(name, runDataFile(name).then(() => decodeData(name)));
  return loadedData.get(name);
}

function runDataFile(name) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src: `data/${name}.js?${SITE.build}` });
    script.onload = resolve;
    script.onerror = () => reject(new Error("A part of the data could not be loaded. Reload the page."));
    document.head.append(script);
  });
}

function decodeData(name) {
  const { build, encoded } = receivedData.get(name) ?? {};
  receivedData.delete(name);
  if (build !== SITE.build) throw new Error("The site has been updated since this page was loaded. Reload the page.");
  const binary = atob(encoded);
  const bytes = new Uint8Array(binary.length).map((_, position) => binary.charCodeAt(position));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Turns a table that is stored column by column into an object for each row.
function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns.id.map((_, position) => {
    const row = {};
    for (const name of names) row[name] = columns[name][position];
    return row;
  });
}

function addressedIds() {
  const ids = new URLSearchParams(location.search).getAll("id").filter((id) => /^\d+$/.test(id));
  return [...new Set(ids.map(Number))];
}

// Gives each state of a form an address. Choosing from a list adds a step to the history, and typing does not.
function bindToAddress(form, show) {
  const defaults = new FormData(form);
  const readAddress = () => {
    const parameters = new URLSearchParams(location.search);
    for (const [name, byDefault] of defaults) setField(form.elements[name], parameters.get(name) ?? byDefault);
    show();
  };
  form.addEventListener("input", (event) => {
    const parameters = new URLSearchParams(location.search);
    for (const [name, value] of new FormData(form)) {
      if (value === defaults.get(name)) parameters.delete(name);
      else parameters.set(name, value);
    }
    history[event.target.matches("select") ? "pushState" : "replaceState"](null, "", `?${parameters}`);
    show();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("popstate", readAddress);
  readAddress();
}

// A bookmark can name a language or a group that the site no longer has. It then finds nothing, and not everything.
function setField(field, value) {
  const isUnknownChoice = field.options && ![...field.options].some((option) => option.value === value);
  if (isUnknownChoice) field.add(new Option(value));
  field.value = value;
}

// A site whose daily update has stopped must not look current.
for (const line of document.querySelectorAll(".basis")) {
  if (Date.now() > Date.parse(line.dataset.staleAt)) {
    const days = Math.round((Date.now() - Date.parse(line.dataset.readAt)) / DAY_MS);
    line.classList.remove("complete");
    line.append(element("b", { class: "tag stale" }, `As of today, this is ${thousands(days)} days old.`));
  }
}
