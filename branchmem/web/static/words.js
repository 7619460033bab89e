// Puts numbers, times and names as a person reads them.

const HUES = 6;
const UNITS = { year: 31536e6, month: 2592e6, day: 864e5, hour: 36e5, minute: 6e4 };
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

export const number = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const short = (commit) => commit.slice(0, 7);
export const headline = (o) => o.title || o.narrative.trim().split("\n")[0].slice(0, 200);

export function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

export function ago(time) {
  const passed = Date.now() - new Date(time);
  const unit = Object.keys(UNITS).find((name) => Math.abs(passed) >= UNITS[name]);
  return unit ? relative.format(-Math.trunc(passed / UNITS[unit]), unit) : "just now";
}

const hues = new Map();

/** The class that colours a branch. It keeps the one that it first got. */
export function hue(branch, trunk) {
  if (!branch) return "hue-none";
  if (branch === trunk) return "hue-trunk";
  if (!hues.has(branch)) hues.set(branch, hues.size % HUES);
  return `hue-${hues.get(branch)}`;
}
