// A figure over time, with its latest value above it or the one pointed at.

const MARGIN = { top: 6, right: 44, bottom: 18 };

/** Draws `points`, each `{ ago, value }`, in a gauge. `describe` words a point as a value and a unit. */
export function chart(gauge, points, { span, latest, describe, tick }) {
  const svg = d3.select(gauge).select("svg");
  const { width, height } = svg.node().getBoundingClientRect();
  const x = d3.scaleLinear([span, 0], [0, width - MARGIN.right]);
  const y = d3.scaleLinear([0, d3.max(points, (point) => point.value) || 1], [height - MARGIN.bottom, MARGIN.top]).nice(2);
  const marks = (tag, name, data) => svg.selectAll(`.${name}`).data(data).join(tag).attr("class", name);
  const [across, up] = [(point) => x(point.ago), (point) => y(point.value)];

  marks("line", "rule", y.domain()).attr("x2", x(0)).attr("y1", y).attr("y2", y);
  marks("text", "level", y.domain()).attr("x", x(0) + 7).attr("y", (value) => y(value) + 4).text(tick);
  marks("text", "moment", [span, 0])
    .attr("x", x)
    .attr("y", height - 3)
    .attr("text-anchor", (ago) => (ago ? "start" : "end"))
    .text((ago) => (ago ? `${ago < 120 ? `${ago} s` : `${ago / 60} min`} ago` : "now"));
  marks("path", "area", [points]).attr("d", d3.area(across, y(0), up).curve(d3.curveMonotoneX));
  marks("path", "line", [points]).attr("d", d3.line(across, up).curve(d3.curveMonotoneX));

  const read = () => {
    const at = svg.property("pointedAt");
    const pointed = at == null ? undefined : d3.least(points, (point) => Math.abs(across(point) - at));
    const [value, unit] = (pointed ?? latest) ? describe(pointed ?? latest) : ["–", "no recent epoch"];
    gauge.querySelector("strong").textContent = value;
    gauge.querySelector("span").textContent = pointed ? `${unit}, ${pointed.ago} s ago` : unit;
    marks("circle", "dot", pointed ? [pointed] : points.slice(-1)).attr("r", 3).attr("cx", across).attr("cy", up);
  };
  svg.on("pointermove pointerleave", (event) => {
    svg.property("pointedAt", event.type === "pointermove" ? d3.pointer(event)[0] : null);
    read();
  });
  read();
}
