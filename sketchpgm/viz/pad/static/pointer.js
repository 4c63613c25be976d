// Converts pen, touch, mouse and wheel events to gestures and to changes of the view.

const PALM_REJECTION_MS = 800;
const MAX_FINGER_SIZE = 60;
const PINCH_START_MS = 300;
const WHEEL_PIXELS_PER_DOUBLING = 200;
// The bits of `PointerEvent.buttons`.
const [TIP_BUTTON, MIDDLE_BUTTON, ERASER_BUTTON] = [1, 4, 32];

/** Create a polyline to which a point can be appended in constant time. */
function createPreviewLine(svg, className) {
  const element = appendSvgElement(svg, "polyline", { class: className });
  const appendPoint = ([x, y]) =>
    element.points.appendItem(Object.assign(svg.createSVGPoint(), { x, y }));
  return { appendPoint, remove: () => element.remove() };
}

/**
 * Reports the input on a surface to these handlers:
 * - `onGestureStart({point, button, extendsSelection})` returns a tool, or undefined to ignore the
 *   gesture. A tool is {preview, onEnd({points, times})}, and `preview` receives each point.
 * - `onViewChange(from, to, factor)` receives pinches and Ctrl+wheel.
 * - `onHover(point)` receives undefined when the pointer leaves.
 */
class PointerTracker {
  constructor(surface, handlers) {
    this.surface = surface;
    this.handlers = handlers;
    this.gesture = null;
    this.fingers = new Map();
    this.lastPenEventTime = -Infinity;
    const listeners = {
      pointerdown: this.handleDown,
      pointermove: this.handleMove,
      pointerup: this.handleUp,
      pointercancel: this.handleCancel,
      pointerleave: () => handlers.onHover(undefined),
    };
    for (const [eventType, listener] of Object.entries(listeners)) {
      surface.addEventListener(eventType, (event) => {
        this.rejectPalm(event);
        listener.call(this, event);
      });
    }
    surface.addEventListener("wheel", (event) => this.handleWheel(event), { passive: false });
    // Prevent a long press from opening the context menu, and Shift+click from selecting cells.
    for (const eventType of ["contextmenu", "mousedown"]) {
      surface.addEventListener(eventType, (event) => {
        event.preventDefault();
        event.stopPropagation();
      });
    }
  }

  /** Discard all touches when a pen is in range, and a touch whose contact grows too large. */
  rejectPalm(event) {
    const isPen = event.pointerType === "pen";
    if (isPen) {
      this.lastPenEventTime = event.timeStamp;
      this.fingers.clear();
    } else if (this.isPalm(event)) {
      this.fingers.delete(event.pointerId);
    }
    const { gesture } = this;
    if (gesture?.pointerType === "touch" && !this.fingers.has(gesture.pointerId)) {
      this.cancelGesture();
    }
  }

  isPalm({ pointerType, width, height, timeStamp }) {
    const isPenInRange = timeStamp - this.lastPenEventTime < PALM_REJECTION_MS;
    return pointerType === "touch" && (isPenInRange || Math.max(width, height) > MAX_FINGER_SIZE);
  }

  handleDown(event) {
    const { pointerId, pointerType } = event;
    if (this.isPalm(event)) return;
    if (pointerType === "touch") {
      // A second finger starts a pinch, but must not discard a stroke that is well under way.
      if (this.gesture && event.timeStamp - this.gesture.times[0] > PINCH_START_MS) return;
      if (this.gesture?.pointerType === "touch") this.cancelGesture();
      this.fingers.set(pointerId, this.getPoints([event])[0]);
      if (this.fingers.size > 1) return;
    }
    this.startGesture(event);
  }

  startGesture(event) {
    const { pointerId, pointerType, buttons, shiftKey: extendsSelection } = event;
    const button = [ERASER_BUTTON, TIP_BUTTON, MIDDLE_BUTTON].find((bit) => buttons & bit);
    if (this.gesture || !button) return;
    const [point] = this.getPoints([event]);
    const tool = this.handlers.onGestureStart({ point, button, extendsSelection });
    if (!tool) return;
    this.gesture = { pointerId, pointerType, button, tool, points: [], times: [] };
    this.recordPoints([event]);
    if (event.isTrusted) this.surface.setPointerCapture(pointerId);
  }

  handleMove(event) {
    if (this.fingers.has(event.pointerId)) this.moveFinger(event);
    if (event.pointerId === this.gesture?.pointerId) {
      // While the barrel button is held, the tip's changes are moves, not downs and ups.
      if (!(event.buttons & this.gesture.button)) return this.completeGesture();
      const coalescedEvents = event.getCoalescedEvents?.() ?? [];
      this.recordPoints(coalescedEvents.length ? coalescedEvents : [event]);
    } else if (event.pointerType === "pen" && event.button === 0) {
      this.startGesture(event);
    } else if (!this.gesture && !event.buttons) {
      this.handlers.onHover(this.getPoints([event])[0]);
    }
  }

  moveFinger(event) {
    const before = [...this.fingers.values()];
    this.fingers.set(event.pointerId, this.getPoints([event])[0]);
    if (this.fingers.size !== 2) return;
    const after = [...this.fingers.values()];
    const factor = computeDistance(...after) / computeDistance(...before);
    const [from, to] = [before, after].map((pair) => interpolatePoint(...pair, 0.5));
    if (factor > 0 && Number.isFinite(factor)) this.handlers.onViewChange(from, to, factor);
  }

  handleUp(event) {
    this.fingers.delete(event.pointerId);
    if (event.pointerId !== this.gesture?.pointerId) return;
    this.recordPoints([event]);
    this.completeGesture();
  }

  handleCancel(event) {
    this.fingers.delete(event.pointerId);
    if (event.pointerId !== this.gesture?.pointerId) return;
    if (this.gesture.pointerType === "touch") this.cancelGesture();
    else this.completeGesture();
  }

  /** Zoom on Ctrl+wheel, which a trackpad's pinch also sends. A plain wheel scrolls the page. */
  handleWheel(event) {
    if (!(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const [point] = this.getPoints([event]);
    const factor = 2 ** (-event.deltaY / WHEEL_PIXELS_PER_DOUBLING);
    if (!this.gesture) this.handlers.onViewChange(point, point, factor);
  }

  getPoints(events) {
    const { left, top, width } = this.surface.getBoundingClientRect();
    const scale = width / this.surface.offsetWidth; // A slide show may apply a CSS scale.
    return events.map(({ clientX, clientY }) => [(clientX - left) / scale, (clientY - top) / scale]);
  }

  recordPoints(events) {
    const { points, times, tool } = this.gesture;
    this.getPoints(events).forEach((point, index) => {
      if (points.length && computeDistance(point, points.at(-1)) === 0) return;
      // A polyline needs two points to be rendered.
      if (!points.length) tool.preview.appendPoint(point);
      tool.preview.appendPoint(point);
      points.push(point);
      times.push(events[index].timeStamp);
    });
  }

  cancelGesture() {
    this.gesture.tool.preview.remove();
    this.gesture = null;
  }

  completeGesture() {
    const { gesture } = this;
    this.gesture = null;
    gesture.tool.onEnd(gesture);
  }
}
