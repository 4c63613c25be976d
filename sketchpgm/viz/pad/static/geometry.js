// Geometry helpers. A point is [x, y], a box is {left, top, right, bottom}, and a part is
// [strokeIndex, start, stop] with `stop` exclusive.

function computeBoundingBox(points) {
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const [x, y] of points) {
    box.left = Math.min(box.left, x);
    box.top = Math.min(box.top, y);
    box.right = Math.max(box.right, x);
    box.bottom = Math.max(box.bottom, y);
  }
  return box;
}

function expandBox({ left, top, right, bottom }, margin) {
  return { left: left - margin, top: top - margin, right: right + margin, bottom: bottom + margin };
}

function intersectsBox(a, b) {
  return a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;
}

function clampValue(value, minimum, maximum) {
  return Math.max(minimum, Math.min(value, maximum));
}

function computeDistance([ax, ay], [bx, by]) {
  return Math.hypot(bx - ax, by - ay);
}

function interpolatePoint([ax, ay], [bx, by], fraction) {
  return [ax + fraction * (bx - ax), ay + fraction * (by - ay)];
}

function computeSegmentDistance(point, a, b) {
  const dotProduct = (point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1]);
  const fraction = dotProduct / (computeDistance(a, b) ** 2 || 1);
  return computeDistance(point, interpolatePoint(a, b, clampValue(fraction, 0, 1)));
}

function intersectsSegment(a, b, c, d) {
  const getSide = (p, q, r) =>
    Math.sign((q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0]));
  return getSide(a, b, c) !== getSide(a, b, d) && getSide(c, d, a) !== getSide(c, d, b);
}

function computeSegmentGap(a, b, c, d) {
  if (intersectsSegment(a, b, c, d)) return 0;
  const distances = [a, b].map((point) => computeSegmentDistance(point, c, d));
  return Math.min(...distances, ...[c, d].map((point) => computeSegmentDistance(point, a, b)));
}

/** Return whether `polyline` passes within `radius` of the segment from `a` to `b`. */
function isPolylineNear(polyline, radius, a, b = a) {
  return polyline.some((p, i) => computeSegmentGap(a, b, p, polyline[i + 1] ?? p) <= radius);
}

/** Point-in-polygon test by the nonzero winding rule, so `polygon` may self-intersect. */
function containsPoint(polygon, [x, y]) {
  let windingNumber = 0;
  let [ax, ay] = polygon.at(-1);
  for (const [bx, by] of polygon) {
    const crossesRay = ay > y !== by > y && x < ax + ((y - ay) / (by - ay)) * (bx - ax);
    if (crossesRay) windingNumber += by > ay ? 1 : -1;
    [ax, ay] = [bx, by];
  }
  return windingNumber !== 0;
}

/** Return one part of stroke `strokeIndex` per run of true values in `mask`. */
function convertMaskToParts(mask, strokeIndex) {
  const parts = [];
  mask.forEach((isSet, index) => {
    if (isSet && mask[index - 1]) parts.at(-1)[2] += 1;
    else if (isSet) parts.push([strokeIndex, index, index + 1]);
  });
  return parts;
}

/** Return the union of `parts` as sorted, disjoint parts. */
function mergeParts(parts) {
  const merged = [];
  for (const [stroke, start, stop] of parts.toSorted((a, b) => a[0] - b[0] || a[1] - b[1])) {
    const last = merged.at(-1);
    if (last?.[0] === stroke && start <= last[2]) last[2] = Math.max(last[2], stop);
    else merged.push([stroke, start, stop]);
  }
  return merged;
}

/** Return SVG path data. The first point is repeated so that a one-point stroke is rendered. */
function formatPathData(points) {
  const coordinates = points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`);
  return coordinates.length ? `M${coordinates[0]}L${coordinates.join(" ")}` : "";
}

function appendSvgElement(parent, tagName, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}
