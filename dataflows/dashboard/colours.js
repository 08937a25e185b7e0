// One colour for each cluster or label, the same in every panel.

const PALETTE = ["#fb7185", "#2dd4bf", "#fbbf24", "#818cf8", "#a3e635", "#f0abfc", "#38bdf8", "#fb923c", "#4ade80", "#c084fc", "#fde68a", "#67e8f9"];
const MOST_REMEMBERED = 5000;

export const PLAIN = "var(--plain)";
export const ACCENT = "var(--accent)";
/** From low scores to high. */
export const heat = d3.interpolateRgbBasis(["#52658f", "#9b6fd0", "#fb7185", "#fbbf24"]);

const scales = new Map();

export function colourOf(view, cluster) {
  if (!(scales.get(view.name)?.domain().length < MOST_REMEMBERED)) scales.set(view.name, d3.scaleOrdinal(PALETTE));
  return scales.get(view.name)(cluster);
}
