// Panning, zooming and fitting. A camera is {x, y, zoom}: the sketch coordinates of the canvas's
// top left corner, and the pixels per sketch unit.

const CANVAS_MARGIN = 36;
const MAX_ZOOM_RATIO = 1000;

class CameraController {
  constructor(canvas) {
    this.canvas = canvas;
    // "automatic" shows one pixel per unit if the sketch fits, "fit" always fits the sketch,
    // and "manual" keeps the camera that the user chose.
    this.policy = "automatic";
  }

  setSize(width, height) {
    if (!width || String([width, height]) === String(this.canvas.size)) return;
    this.canvas.size = [width, height];
    this.applyPolicy();
  }

  resetCamera() {
    this.policy = this.isSketchTooSmall() ? "fit" : "automatic";
    this.applyPolicy();
  }

  fitSketch() {
    this.policy = "fit";
    this.applyPolicy();
  }

  /** Make `strokes` visible, unless the user has chosen the camera. */
  revealStrokes(strokes) {
    if (this.policy !== "manual" && !this.isInsideCanvas(strokes.map((stroke) => stroke.box))) {
      this.applyPolicy();
    }
  }

  /** Scale by `factor`, so that the ink at the pixel `from` moves to the pixel `to`. */
  transformView(from, to, factor = 1) {
    const { x, y, zoom: oldZoom } = this.canvas.camera;
    const limits = [this.baseZoom / MAX_ZOOM_RATIO, this.baseZoom * MAX_ZOOM_RATIO];
    const zoom = clampValue(oldZoom * factor, ...limits);
    const shiftAxis = (origin, axis) => origin + from[axis] / oldZoom - to[axis] / zoom;
    this.policy = "manual";
    this.canvas.setCamera({ x: shiftAxis(x, 0), y: shiftAxis(y, 1), zoom });
  }

  zoomAtCentre(factor) {
    const centre = this.canvas.size.map((length) => length / 2);
    this.transformView(centre, centre, factor);
  }

  applyPolicy() {
    let camera = this.canvas.camera;
    if (this.policy !== "manual") {
      const box = this.computeSketchBox();
      const isIdentity = this.policy === "automatic" && this.isInsideCanvas([box]);
      camera = isIdentity ? IDENTITY_CAMERA : this.computeFittedCamera(box);
      this.baseZoom = camera.zoom;
    }
    this.canvas.setCamera(camera);
  }

  computeSketchBox() {
    const points = this.canvas.strokes.flatMap(({ x, y }) => x.map((_, i) => [x[i], y[i]]));
    return computeBoundingBox(points);
  }

  isInsideCanvas(boxes) {
    const [width, height] = this.canvas.size;
    return boxes.every(
      (box) => box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height,
    );
  }

  /** Detect a sketch in large units, such as metres, which covers only a few pixels. */
  isSketchTooSmall() {
    const { right, bottom } = this.computeSketchBox();
    return Number.isFinite(right) && Math.max(right, bottom) < 2 * CANVAS_MARGIN;
  }

  /** Centre `box` at the largest zoom that fits it inside the margins. */
  computeFittedCamera(box) {
    const [width, height] = this.canvas.size;
    if (width <= 2 * CANVAS_MARGIN || box.left > box.right) return IDENTITY_CAMERA;
    const maxZoom = Math.min(
      (width - 2 * CANVAS_MARGIN) / (box.right - box.left),
      (height - 2 * CANVAS_MARGIN) / (box.bottom - box.top),
    );
    const zoom = Number.isFinite(maxZoom) ? maxZoom : 1;
    const x = (box.left + box.right - width / zoom) / 2;
    const y = (box.top + box.bottom - height / zoom) / 2;
    return { x, y, zoom };
  }
}
