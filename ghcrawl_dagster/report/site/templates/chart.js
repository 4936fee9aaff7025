// This script draws lines over days, and shows their values under the pointer or as the arrow keys move.
//
// A line has a `label`, a `colour` (a number), `isDashed`, and `points`. Those are pairs of a day's number and a value,
// in the order of the days. A value of null breaks the line.
const MARGIN = { top: 10, right: 14, bottom: 24 };
const PIXELS_PER_DIGIT = 7;
const PIXELS_PER_DATE_TICK = 90;
const PIXELS_PER_VALUE_TICK = 45;
// Old points are a week apart, so the readout also uses one that is this many days before the chosen day.
const MAX_DAYS_BEFORE = 6;

class Chart {
  constructor(box) {
    this.box = box;
    this.lines = [];
    this.days = [];
    this.position = null;
    new ResizeObserver(() => this.draw()).observe(box);
    box.addEventListener("pointermove", (event) => this.pointAt(event));
    box.addEventListener("pointerdown", (event) => this.pointAt(event));
    box.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.select(null));
    box.addEventListener("keydown", (event) => this.step(event));
    box.addEventListener("blur", () => this.select(null));
  }

  // With `isRank`, the lowest value is at the top.
  show(lines, { format = thousands, isRank = false } = {}) {
    Object.assign(this, { lines, format, isRank, position: null });
    const knownPoints = lines.flatMap((line) => line.points).filter(([, value]) => value !== null);
    this.days = [...new Set(knownPoints.map(([day]) => day))].sort((a, b) => a - b);
    this.values = knownPoints.map(([, value]) => value).sort((a, b) => a - b);
    this.draw();
  }

  draw() {
    if (this.days.length === 0) {
      this.box.replaceChildren(element("p", { class: "muted" }, "Nothing is known for these days."));
      return;
    }
    const right = this.box.clientWidth - MARGIN.right;
    const bottom = this.box.clientHeight - MARGIN.bottom;
    const ticks = valueTicks(this.values[0], this.values.at(-1), bottom / PIXELS_PER_VALUE_TICK, this.isRank);
    const left = 10 + PIXELS_PER_DIGIT * Math.max(...ticks.map((tick) => this.format(tick).length));
    this.x = scale(this.days[0], this.days.at(-1), left + 6, right);
    this.y = this.isRank ? scale(ticks[0], ticks.at(-1), MARGIN.top, bottom) : scale(ticks[0], ticks.at(-1), bottom, MARGIN.top);

    const svg = shape("svg", { "aria-hidden": true });
    for (const tick of ticks) {
      svg.append(shape("path", { class: "grid", d: `M${left} ${this.y(tick)}H${right}` }));
      svg.append(shape("text", { x: left - 6, y: this.y(tick) + 4, "text-anchor": "end" }, this.format(tick)));
    }
    for (const [day, label] of dateTicks(this.days[0], this.days.at(-1), (right - left) / PIXELS_PER_DATE_TICK)) {
      const anchor = this.x(day) > right - 20 ? "end" : "middle";
      svg.append(shape("text", { x: this.x(day), y: bottom + 18, "text-anchor": anchor }, label));
    }
    for (const line of this.lines) {
      svg.append(shape("path", { class: `line colour-${line.colour} ${line.isDashed ? "dashed" : ""}`, d: this.path(line) }));
      svg.append(...line.points.filter(isLastOrAlone).map((point) => this.dot(line, point, 3)));
    }
    this.cursor = svg.appendChild(shape("g", {}));
    this.readout = element("div", { class: "readout", "aria-live": "polite" });
    this.box.replaceChildren(svg, this.readout);
    this.select(this.position);
  }

  path({ points }) {
    const steps = points.map(([day, value], position) => {
      const continues = position > 0 && points[position - 1][1] !== null;
      return value === null ? "" : `${continues ? "L" : "M"}${this.x(day).toFixed(1)} ${this.y(value).toFixed(1)}`;
    });
    return steps.join("");
  }

  dot(line, [day, value], radius) {
    return shape("circle", { class: `colour-${line.colour}`, cx: this.x(day), cy: this.y(value), r: radius });
  }

  pointAt(event) {
    const pointerX = event.clientX - this.box.getBoundingClientRect().left;
    const distances = this.days.map((day) => Math.abs(this.x(day) - pointerX));
    this.select(distances.indexOf(Math.min(...distances)));
  }

  step(event) {
    const last = this.days.length - 1;
    const current = this.position ?? last + 1;
    const position = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
    if (position === undefined) return;
    event.preventDefault();
    this.select(Math.min(Math.max(position, 0), last));
  }

  // Shows the values of the day at this position in `days`, or hides them if it is null.
  select(position) {
    if (this.days.length === 0) return;
    this.position = position;
    this.cursor.replaceChildren();
    this.readout.replaceChildren();
    if (position === null) return;

    const day = this.days[position];
    this.cursor.append(shape("path", { class: "cursor", d: `M${this.x(day)} 0V${this.box.clientHeight - MARGIN.bottom}` }));
    this.readout.append(element("b", {}, isoDate(day)));
    for (const line of this.lines) {
      const point = line.points.findLast(([pointDay]) => pointDay <= day && pointDay >= day - MAX_DAYS_BEFORE);
      if (!point || point[1] === null) continue;
      const [pointDay, value] = point;
      const otherDay = pointDay !== day && ` on ${isoDate(pointDay)}`;
      this.cursor.append(this.dot(line, point, 4.5));
      this.readout.append(element("p", { class: `keyed colour-${line.colour}` },
        element("b", {}, this.format(value)), otherDay, ` ${line.label}`));
    }
    // The readout stands beside the cursor, on the side that has more room.
    const width = this.box.clientWidth;
    const readoutWidth = this.readout.offsetWidth;
    const left = this.x(day) > width / 2 ? this.x(day) - readoutWidth - 12 : this.x(day) + 12;
    this.readout.style.translate = `${Math.max(Math.min(left, width - readoutWidth), 0)}px`;
  }
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Such a point gets a dot. One that stands alone between two gaps would not show otherwise.
function isLastOrAlone([, value], position, points) {
  const isMissing = (offset) => (points[position + offset]?.[1] ?? null) === null;
  return value !== null && (position === points.length - 1 || (isMissing(-1) && isMissing(1)));
}

function scale(lowest, highest, start, end) {
  if (lowest === highest) return () => (start + end) / 2;
  return (value) => start + ((value - lowest) / (highest - lowest)) * (end - start);
}

// Returns round values that reach from below the lowest to above the highest. There is no rank 0.
function valueTicks(lowest, highest, wantedCount, isRank) {
  const roughStep = Math.max((highest - lowest) / wantedCount, 1);
  const powerOfTen = 10 ** Math.floor(Math.log10(roughStep));
  const step = [1, 2, 5, 10].map((factor) => factor * powerOfTen).find((size) => size >= roughStep);
  const first = Math.floor(lowest / step);
  const ticks = Array.from({ length: Math.ceil(highest / step) - first + 1 }, (_, number) => (first + number) * step);
  return isRank ? ticks.map((tick) => Math.max(tick, 1)) : ticks;
}

// Returns pairs of a day and its label. They are some days apart, or at the starts of months or years.
function dateTicks(firstDay, lastDay, wantedCount) {
  const allDays = Array.from({ length: lastDay - firstDay + 1 }, (_, offset) => firstDay + offset);
  const label = (day, parts) => new Date(day * DAY_MS).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });
  const daysPerTick = Math.ceil(allDays.length / Math.max(wantedCount, 2));
  if (daysPerTick <= 21) {
    const days = allDays.filter((day) => (lastDay - day) % daysPerTick === 0);
    return days.map((day) => [day, label(day, { day: "numeric", month: "short" })]);
  }
  const monthsPerTick = [1, 2, 3, 6, 12, 24, 60].find((months) => months * 31 >= daysPerTick) ?? 120;
  const startsTick = (date) => date.getUTCDate() === 1 && (12 * date.getUTCFullYear() + date.getUTCMonth()) % monthsPerTick === 0;
  const parts = monthsPerTick < 12 ? { month: "short", year: "numeric" } : { year: "numeric" };
  return allDays.filter((day) => startsTick(new Date(day * DAY_MS))).map((day) => [day, label(day, parts)]);
}
