// One view of the widget. Python owns the sketch; the view sends requests and renders the diffs
// in the replies (see messages.py).

const TAP_RADIUS = 6;
const ZOOM_STEP = 1.25;
const PAN_STEP = 40;
const MOVE_STEP = 5;
const EMPTY_SELECTION = { parts: [] };
const MODE_HINTS = {
  erase: "Drag over the strokes to erase.",
  label: "Draw a loop around some ink, or tap it. Shift adds to the selection.",
  pan: "Drag to move the view. Pinch, or use Ctrl and the wheel, to zoom.",
};

function isTap(points) {
  return points.every((point) => computeDistance(point, points[0]) < TAP_RADIUS);
}

class PadView {
  constructor(model, root) {
    this.model = model;
    this.status = {};
    this.selection = EMPTY_SELECTION;
    this.connection = new KernelConnection(model, {
      onUpdate: (message, request) => this.handleUpdate(message, request),
      onTimeout: () => this.handleTimeout(),
    });
    const handlers = {
      onAction: (action) => this.handleAction(action),
      onModeChange: (mode) => this.setMode(mode),
      onLabel: (name) => this.editSelection({ action: "label", name }),
      onRetype: (text) => this.editSelection({ action: "retype", text }),
      onRequest: (request) => this.connection.sendRequest(request),
      onArrow: (direction) => this.handleArrow(direction),
      onGestureStart: (start) => this.selectTool(start),
      onViewChange: (from, to, factor) => this.camera.transformView(from, to, factor),
      onHover: (point) => this.handleHover(point),
    };
    this.controls = new Controls(root, handlers);
    this.surface = root.querySelector(".sp-canvas");
    this.canvas = new SketchCanvas(this.surface);
    this.camera = new CameraController(this.canvas);
    this.diagram = new DiagramView(root, this.canvas, handlers.onRequest);
    this.replay = new ReplayAnimator(this.canvas, (index) =>
      this.connection.sendRequest({ action: "advanceReplay", index }),
    );
    this.canvas.onRedraw = () => {
      this.canvas.highlightParts(this.selection.parts);
      this.diagram.drawProblems();
    };
    new PointerTracker(this.surface, handlers);
    trackKeyboard(root, handlers);
  }

  setMode(mode) {
    if (this.diagram.hasSchematic) this.diagram.toggleSchematic();
    this.model.set("mode", mode);
    this.model.save_changes();
  }

  handleTimeout() {
    const warning = "Waiting for Python. If the kernel has stopped, run the cell again.";
    if (!this.isFineTuning) this.controls.showNotice(warning);
  }

  handleUpdate(message, request) {
    const isSameInk = message.revision === this.revision;
    const isOtherSketch = message.status.sketchId !== this.status.sketchId;
    const isCameraLocked = Boolean(request?.preview || message.replay || this.replay.isActive);
    let selection = isSameInk ? this.selection : EMPTY_SELECTION;
    this.selection = EMPTY_SELECTION;
    const newStrokes = this.canvas.applyDiff(message);
    if (request?.action === "move") selection = this.findMovedParts(message);
    if (request?.action === "fineTune") this.isFineTuning = false;
    this.revision = message.revision;
    this.status = message.status;
    if (message.classes) this.controls.showClasses(message.classes);
    this.diagram.handleUpdate(message, request);
    if (isOtherSketch && !isCameraLocked) this.camera.resetCamera();
    else if (!isCameraLocked) this.camera.revealStrokes(newStrokes);
    this.replay.animateStroke(message.replay);
    // The background request for the diagram must not replace a notice.
    if (request?.action !== "diagram" || message.error) this.notice = message;
    this.setSelection(selection, this.notice);
  }

  findMovedParts({ movedStrokes = [] }) {
    return { parts: listAllParts(this.canvas).filter(([index]) => movedStrokes.includes(index)) };
  }

  handleAction(action) {
    this.surface.focus({ preventScroll: true });
    const { sketchIndex, storedSketchCount } = this.status;
    const selectSketch = (index) => {
      const lastIndex = storedSketchCount - (this.status.isBlank ? 1 : 0);
      if (index < 0 || index > lastIndex) return;
      this.connection.sendRequest({ action: "selectSketch", index });
    };
    const selectParts = (parts) => {
      this.setMode("label");
      this.setSelection({ parts });
    };
    const localActions = {
      selectUnlabelled: () => selectParts(findUnlabelledParts(this.canvas)),
      selectAll: () => selectParts(listAllParts(this.canvas)),
      deselect: () => this.setSelection(EMPTY_SELECTION),
      unlabel: () => this.editSelection({ action: "label", name: null }),
      deleteSelection: () => this.editSelection({ action: "erase" }),
      flip: () => this.editSelection({ action: "flip" }),
      zoomIn: () => this.camera.zoomAtCentre(ZOOM_STEP),
      zoomOut: () => this.camera.zoomAtCentre(1 / ZOOM_STEP),
      fit: () => this.camera.fitSketch(),
      stepBack: () => selectSketch(sketchIndex - 1),
      stepForward: () => selectSketch(sketchIndex + (this.status.isBlank ? 0 : 1)),
      togglePanel: () => this.diagram.togglePanel(),
      toggleSchematic: () => this.diagram.toggleSchematic(),
      export: () => this.diagram.requestExport(),
    };
    if (action in localActions) return localActions[action]();
    if (action === "next" || action === "clear") this.setMode("draw");
    if (action === "fineTune") {
      if (this.isFineTuning) return;
      this.isFineTuning = true;
      this.setSelection(EMPTY_SELECTION);
    }
    this.connection.sendRequest({ action });
  }

  /** Move the selection or, without one, the view. */
  handleArrow([dx, dy]) {
    if (this.selection.parts.length) this.moveSelection([dx * MOVE_STEP, dy * MOVE_STEP]);
    else this.camera.transformView([dx * PAN_STEP, dy * PAN_STEP], [0, 0]);
  }

  handleHover(point) {
    const description = this.diagram.describePoint(point);
    if (description) this.controls.showNotice(description);
    else if (this.isDescribingPoint) this.showNotice();
    this.isDescribingPoint = Boolean(description);
  }

  /** Return the tool of a new gesture. During a replay, stop it and return undefined. */
  selectTool({ point, button, extendsSelection }) {
    this.surface.focus({ preventScroll: true });
    if (this.replay.isActive) return void this.handleAction("stopReplay");
    if (!this.diagram.schematic.hidden) return undefined;
    const mode =
      { [ERASER_BUTTON]: "erase", [MIDDLE_BUTTON]: "pan" }[button] ?? this.model.get("mode");
    if (mode === "pan") return this.createPanTool(point);
    const isOnSelection = isPointOnParts(this.canvas, this.selection.parts, point);
    if (mode === "label" && isOnSelection && !extendsSelection) return this.createMoveTool(point);
    const className = { draw: "sp-ink", erase: "sp-eraser", label: "sp-lasso" }[mode];
    const preview = createPreviewLine(this.canvas.previewLayer, className);
    const endHandlers = {
      draw: (gesture) => this.submitStroke(gesture, preview),
      erase: ({ points }) => this.eraseStrokes(points, preview),
      label: ({ points }) => {
        preview.remove();
        this.selectByGesture(points, extendsSelection);
      },
    };
    return { preview, onEnd: endHandlers[mode] };
  }

  createPanTool(startPoint) {
    let lastPoint = startPoint;
    const appendPoint = (point) => {
      this.camera.transformView(lastPoint, point);
      lastPoint = point;
    };
    return { preview: { appendPoint, remove() {} }, onEnd() {} };
  }

  createMoveTool(startPoint) {
    const d = this.canvas.getPolylines(this.selection.parts).map(formatPathData).join("");
    const element = appendSvgElement(this.canvas.previewLayer, "path", { d, class: "sp-moving" });
    const getOffset = (point) => point.map((value, axis) => value - startPoint[axis]);
    const preview = {
      appendPoint: (point) => element.setAttribute("transform", `translate(${getOffset(point)})`),
      remove: () => element.remove(),
    };
    const onEnd = ({ points }) => {
      if (!isTap(points)) return this.moveSelection(getOffset(points.at(-1)), preview);
      preview.remove();
      this.selectByGesture(points, false);
    };
    return { preview, onEnd };
  }

  moveSelection(offset, preview = { remove() {} }) {
    const [dx, dy] = offset.map((pixels) => pixels / this.canvas.camera.zoom);
    // Until the reply to a move arrives, the selection refers to strokes that it has replaced.
    if (this.connection.hasPendingRequest("move")) return preview.remove();
    this.sendParts({ action: "move", dx, dy }, this.selection.parts, preview);
  }

  eraseStrokes(path, preview) {
    const parts = findStrokesOnPath(this.canvas, path);
    if (parts.length) this.sendParts({ action: "erase" }, parts, preview);
    else preview.remove();
  }

  selectByGesture(points, extendsSelection) {
    const hit = isTap(points)
      ? findObjectAt(this.canvas, points[0])
      : { parts: findPartsInPolygon(this.canvas, points) };
    this.setSelection(
      extendsSelection ? { parts: mergeParts([...this.selection.parts, ...hit.parts]) } : hit,
    );
    this.controls.textInput.value = this.selection.text ?? "";
  }

  submitStroke({ points, times }, preview) {
    const coordinates = this.canvas.convertToSketchUnits(points);
    const t = times.map((time) => Math.round(10 * (time - times[0])) / 10);
    const pause = this.lastPenUpTime === undefined ? undefined : times[0] - this.lastPenUpTime;
    this.lastPenUpTime = times.at(-1);
    this.connection.sendRequest({ action: "add", ...coordinates, t, pause }, preview);
  }

  sendParts(request, parts, preview) {
    this.connection.sendRequest({ ...request, parts, revision: this.revision }, preview);
  }

  /** Send `request` with the selected parts. Return false if nothing is selected. */
  editSelection(request) {
    const { parts } = this.selection;
    if (!parts.length) {
      this.controls.showNotice("Select some ink first: draw a loop around it, or tap it.", true);
      return false;
    }
    this.sendParts(request, parts);
    this.setSelection(EMPTY_SELECTION);
    this.surface.focus({ preventScroll: true });
    return true;
  }

  /** `notice` has an optional `error` or `notice`, which is shown instead of the hint. */
  setSelection(selection, notice = {}) {
    this.selection = selection;
    this.notice = notice;
    this.canvas.highlightParts(selection.parts);
    const { label, percentage, alternatives } = selection;
    const isPrediction = typeof percentage === "number";
    this.controls.showState({
      status: this.status,
      strokeCount: this.canvas.strokes.length,
      hasSelection: selection.parts.length > 0,
      hasPolarity: Boolean(this.canvas.classStyles.get(label)?.hasPolarity),
      isReplaying: this.replay.isActive,
      percentages: new Map(isPrediction ? [[label, percentage], ...alternatives] : []),
    });
    this.showNotice();
  }

  showNotice() {
    const { error, notice } = this.notice;
    this.controls.showNotice(error ?? notice ?? this.getHint(), Boolean(error));
  }

  getHint() {
    if (this.isFineTuning) return "Fine-tuning… The pad responds again when that ends.";
    if (this.replay.isActive) return "Replaying…";
    if (this.selection.parts.length) return "Choose a class, or drag the selection to move it.";
    const drawingHint = this.canvas.strokes.length ? "" : "Draw with a pen, a finger or the mouse.";
    return MODE_HINTS[this.model.get("mode")] ?? drawingHint;
  }

  applyTraits() {
    const mode = this.model.get("mode");
    this.surface.style.height = `${this.model.get("height")}px`;
    this.controls.showMode(mode);
    this.setSelection(mode === "label" ? this.selection : EMPTY_SELECTION);
  }
}

function render({ model, el }) {
  const root = appendElement(el, "div", { className: "sketchpgm-pad" });
  root.dataset.lmSuppressShortcuts = "true";
  const view = new PadView(model, root);
  const listeners = Object.entries({
    "msg:custom": (message) => view.connection.handleMessage(message),
    "change:mode": () => view.applyTraits(),
    "change:height": () => view.applyTraits(),
  });
  for (const [eventName, listener] of listeners) model.on(eventName, listener);
  const { surface, camera } = view;
  const observer = new ResizeObserver(() => camera.setSize(surface.clientWidth, surface.clientHeight));
  observer.observe(surface);
  view.applyTraits();
  view.connection.sendRequest({ action: "sync" });
  return () => {
    for (const [eventName, listener] of listeners) model.off(eventName, listener);
    observer.disconnect();
    clearTimeout(view.diagram.timer);
    view.replay.animateStroke(undefined);
  };
}

export default { initialize: reattachPad, render };
