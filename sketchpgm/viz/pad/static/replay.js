// Animates one stroke of a replay at a time.

const REPLAY_PIXELS_PER_MS = 0.6;
const REPLAY_BASE_DURATION_MS = 120;
const REPLAY_MAX_TRAVEL_MS = 1200;

class ReplayAnimator {
  /** `onStrokeEnd(index)` is called when the animation of a stroke ends. */
  constructor(canvas, onStrokeEnd) {
    this.canvas = canvas;
    this.onStrokeEnd = onStrokeEnd;
  }

  get isActive() {
    return this.index !== undefined;
  }

  /** Animate `stroke`. Undefined cancels the animation. */
  animateStroke(stroke) {
    if (stroke?.index === this.index) return;
    cancelAnimationFrame(this.frameId);
    this.preview?.remove();
    this.index = stroke?.index;
    if (!stroke) return;
    this.preview = createPreviewLine(this.canvas.previewLayer, "sp-ink");
    const points = this.canvas.convertToPixels(stroke);
    const arcLength = points.reduce(
      (sum, point, i) => sum + computeDistance(point, points[i - 1] ?? point),
      0,
    );
    const duration =
      REPLAY_BASE_DURATION_MS + Math.min(arcLength / REPLAY_PIXELS_PER_MS, REPLAY_MAX_TRAVEL_MS);
    const startTime = performance.now();
    let drawnCount = 0;
    const drawFrame = () => {
      const progress = Math.min((performance.now() - startTime) / duration, 1);
      while (drawnCount < progress * points.length) this.preview.appendPoint(points[drawnCount++]);
      if (progress < 1) this.frameId = requestAnimationFrame(drawFrame);
      else this.onStrokeEnd(stroke.index);
    };
    drawFrame();
  }
}
