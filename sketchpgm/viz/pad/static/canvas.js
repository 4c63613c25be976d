// Rendering. Each stroke and object has separate SVG elements, so an update
// modifies only the elements that changed.

const IDENTITY_CAMERA = { x: 0, y: 0, zoom: 1 };
const STATE_SUFFIXES = { labelled: "✓", open: "· open", suspended: "· suspended" };

class SketchCanvas {
  constructor(parent) {
    this.svg = appendSvgElement(parent, "svg", { role: "img", "aria-label": "Drawing area" });
    this.layers = {};
    for (const name of ["selection", "strokes", "objects", "captions"]) {
      this.layers[name] = appendSvgElement(this.svg, "g", { class: `sp-${name}` });
    }
    // The stroke in progress is in a separate SVG, so that pointer moves repaint nothing else.
    this.previewLayer = appendSvgElement(parent, "svg", { class: "sp-preview" });
    this.onRedraw = () => {};
    this.textContext = document.createElement("canvas").getContext("2d");
    this.textContext.font = "600 12px system-ui, sans-serif";
    this.classStyles = new Map();
    this.strokes = [];
    this.objects = new Map();
    this.camera = IDENTITY_CAMERA;
    this.size = [0, 0];
    this.captionLayout = new CaptionLayout(0, 0);
  }

  /** Convert the coordinate arrays of a stroke to points in canvas pixels. */
  convertToPixels({ x, y }) {
    const camera = this.camera;
    return x.map((_, i) => [(x[i] - camera.x) * camera.zoom, (y[i] - camera.y) * camera.zoom]);
  }

  /** Convert `points` to coordinate arrays in sketch units, rounded to about 0.01 pixel. */
  convertToSketchUnits(points) {
    const { x, y, zoom } = this.camera;
    const scale = 10 ** Math.ceil(Math.log10(zoom) + 2);
    const convertAxis = (axis, origin) =>
      points.map((point) => Math.round((origin + point[axis] / zoom) * scale) / scale);
    return { x: convertAxis(0, x), y: convertAxis(1, y) };
  }

  /** Apply a diff from Python, and return the strokes that it adds. */
  applyDiff({ classes, retainedStrokeCount, addedStrokes, removedObjectIds, addedObjects }) {
    for (const id of retainedStrokeCount === 0 ? [...this.objects.keys()] : removedObjectIds) {
      this.eraseObject(this.objects.get(id));
      this.objects.delete(id);
    }
    for (const stroke of this.strokes.splice(retainedStrokeCount)) {
      stroke.element.remove();
      this.captionLayout.updateOccupancy(stroke.cells, -1);
    }
    // Copy before mutating: all views of the widget receive the same message object.
    const newStrokes = addedStrokes.map((stroke) => this.drawStroke({ ...stroke }));
    this.strokes = this.strokes.concat(newStrokes);
    if (classes) {
      this.classStyles = new Map(classes.map((style) => [style.name, style]));
      for (const object of this.objects.values()) this.redrawObject(object);
    }
    for (const object of addedObjects) this.objects.set(object.id, this.drawObject({ ...object }));
    return newStrokes;
  }

  setCamera(camera) {
    this.camera = camera;
    for (const layer of Object.values(this.layers)) layer.replaceChildren();
    this.captionLayout = new CaptionLayout(...this.size);
    for (const stroke of this.strokes) this.drawStroke(stroke);
    for (const object of this.objects.values()) this.drawObject(object);
    const [offsetX, offsetY] = [camera.x, camera.y].map((value) => -value * camera.zoom);
    this.svg.parentElement.style.backgroundPosition = `${offsetX}px ${offsetY}px`;
    this.onRedraw();
  }

  /** Show each reading, a {text, parts}, as the caption of the object with the same parts. */
  showReadings(readings) {
    const texts = new Map(readings.map(({ text, parts }) => [String(parts), text]));
    for (const object of this.objects.values()) {
      const text = texts.get(String(object.parts));
      if (text === object.text) continue;
      object.text = text;
      this.redrawObject(object);
    }
  }

  redrawObject(object) {
    this.eraseObject(object);
    this.drawObject(object);
  }

  drawStroke(stroke) {
    stroke.points = this.convertToPixels(stroke);
    stroke.box = computeBoundingBox(stroke.points);
    stroke.cells = findPolylineCells(stroke.points);
    const pathData = formatPathData(stroke.points);
    stroke.element = appendSvgElement(this.layers.strokes, "path", { d: pathData });
    this.captionLayout.addStrokeCells(stroke.cells);
    return stroke;
  }

  /** Each polyline includes the point at `stop`, so that adjacent parts are drawn with no gap. */
  getPolylines(parts) {
    return parts.map(([stroke, start, stop]) => this.strokes[stroke].points.slice(start, stop + 1));
  }

  drawObject(object) {
    const { shortName, colour, textColour, isConnector } = this.classStyles.get(object.label);
    const polylines = this.getPolylines(object.parts);
    const pathData = polylines.map(formatPathData).join("");
    object.element = appendSvgElement(this.layers.objects, "g", {
      class: `sp-${object.state} ${isConnector ? "sp-connector" : "sp-symbol"}`,
      stroke: colour,
      color: colour,
    });
    if (object.state === "labelled") {
      appendSvgElement(object.element, "path", { d: pathData, class: "sp-halo" });
    }
    appendSvgElement(object.element, "path", { d: pathData });
    object.caption = undefined;
    if (isConnector) return object;

    let box = computeBoundingBox(polylines.flat());
    if (object.interspersed || object.state === "open" || object.state === "suspended") {
      box = expandBox(box, 6);
      const size = { width: box.right - box.left, height: box.bottom - box.top };
      appendSvgElement(object.element, "rect", { x: box.left, y: box.top, rx: 6, ...size });
    }
    // Captions are clamped to the canvas, so an object outside it must have none.
    const [right, bottom] = this.size;
    if (!intersectsBox(box, { left: 0, top: 0, right, bottom })) return object;
    const confidence = object.percentage === null ? "" : `${object.percentage}%`;
    const fields = object.text === undefined ? [shortName, confidence] : [`“${object.text}”`];
    const text = [...fields, STATE_SUFFIXES[object.state]].filter(Boolean).join(" ");
    const element = appendSvgElement(this.layers.captions, "text", { fill: textColour });
    element.textContent = text;
    object.caption = { element, box, width: this.textContext.measureText(text).width };
    this.captionLayout.addCaption(object.caption);
    return object;
  }

  eraseObject({ element, caption }) {
    element.remove();
    if (!caption) return;
    caption.element.remove();
    this.captionLayout.removeCaption(caption);
  }

  highlightParts(parts) {
    this.layers.selection.replaceChildren();
    const pathData = this.getPolylines(parts).map(formatPathData).join("");
    if (pathData) appendSvgElement(this.layers.selection, "path", { d: pathData });
  }
}
