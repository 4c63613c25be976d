// Hit testing: the parts of a SketchCanvas at a point, in a loop or under the eraser.

const HIT_RADIUS = 12;
const ERASER_RADIUS = 6;

function findPartsInPolygon(canvas, polygon) {
  const polygonBox = computeBoundingBox(polygon);
  const crossesPolygon = (a, b) =>
    polygon.some((vertex, i) => intersectsSegment(a, b, polygon.at(i - 1), vertex));
  return canvas.strokes.flatMap(({ box, points }, strokeIndex) => {
    if (!intersectsBox(polygonBox, box)) return [];
    const mask = points.map((point) => containsPoint(polygon, point));
    if (!mask.includes(true)) {
      // A fast stroke can cross the loop between two samples. Select both.
      for (let i = 1; i < points.length; i++) {
        if (crossesPolygon(points[i - 1], points[i])) mask.fill(true, i - 1, i + 1);
      }
    }
    return convertMaskToParts(mask, strokeIndex);
  });
}

/** Return one whole-stroke part for each stroke that the eraser's `path` touches. */
function findStrokesOnPath(canvas, path) {
  return canvas.strokes.flatMap(({ box, points }, strokeIndex) => {
    const isTouched = path.some((start, i) => {
      const segment = [start, path[i + 1] ?? start];
      const searchBox = expandBox(computeBoundingBox(segment), ERASER_RADIUS);
      return intersectsBox(searchBox, box) && isPolylineNear(points, ERASER_RADIUS, ...segment);
    });
    return isTouched ? [[strokeIndex, 0, points.length]] : [];
  });
}

function isPointOnParts(canvas, parts, point) {
  return canvas.getPolylines(parts).some((line) => isPolylineNear(line, HIT_RADIUS, point));
}

function listAllParts(canvas) {
  return canvas.strokes.flatMap(({ x }, index) => (x.length ? [[index, 0, x.length]] : []));
}

/** Return the parts that no user label covers. */
function findUnlabelledParts(canvas) {
  const masks = canvas.strokes.map((stroke) => stroke.points.map(() => true));
  for (const { state, parts } of canvas.objects.values()) {
    if (state !== "labelled") continue;
    for (const [stroke, start, stop] of parts) masks[stroke].fill(false, start, stop);
  }
  return masks.flatMap(convertMaskToParts);
}

/** Return a predicate for the parts that contain the ink nearest to `point`. */
function createHitPredicate(canvas, point) {
  const searchBox = expandBox(computeBoundingBox([point]), HIT_RADIUS);
  let nearest = { distance: HIT_RADIUS };
  canvas.strokes.forEach(({ box, points }, stroke) => {
    if (!intersectsBox(searchBox, box)) return;
    points.forEach((segmentStart, index) => {
      const segmentEnd = points[index + 1] ?? segmentStart;
      const distance = computeSegmentDistance(point, segmentStart, segmentEnd);
      if (distance < nearest.distance) nearest = { distance, stroke, index };
    });
  });
  return ([stroke, start, stop]) =>
    stroke === nearest.stroke && start <= nearest.index && nearest.index < stop;
}

/** Return the object at `point`, or else {parts} with the unlabelled part at `point`, if any. */
function findObjectAt(canvas, point) {
  const isHit = createHitPredicate(canvas, point);
  const object = [...canvas.objects.values()].find(({ parts }) => parts.some(isHit));
  return object ?? { parts: findUnlabelledParts(canvas).filter(isHit) };
}
