// Positions each object's caption. An occupancy grid limits collision tests to nearby ink.

const CELL_SIZE = 6;
const CAPTION_HEIGHT = 14;
const MAX_SAMPLES_PER_SEGMENT = 1000;
const POSITION_RANK_PENALTY = 0.25;
const MAX_OVERLAP_FRACTION = 0.25;

function getCellKey(x, y) {
  return Math.floor(x / CELL_SIZE) * 65536 + Math.floor(y / CELL_SIZE);
}

function findPolylineCells(points) {
  const cells = new Set();
  points.forEach((point, index) => {
    const nextPoint = points[index + 1] ?? point;
    const lengthInCells = Math.ceil(computeDistance(point, nextPoint) / CELL_SIZE);
    const sampleCount = Math.min(lengthInCells, MAX_SAMPLES_PER_SEGMENT) || 1;
    for (let i = 0; i < sampleCount; i++) {
      cells.add(getCellKey(...interpolatePoint(point, nextPoint, i / sampleCount)));
    }
  });
  return [...cells];
}

function findCaptionCells([x, y], width) {
  const cells = [];
  for (let dx = -width / 2; dx < width / 2 + CELL_SIZE - 1; dx += CELL_SIZE) {
    for (const dy of [-CELL_SIZE, 0, CELL_SIZE]) cells.push(getCellKey(x + dx, y + dy));
  }
  return cells;
}

/** A caption is {element, width, box}, where `box` is the bounding box of its object. */
class CaptionLayout {
  constructor(width, height) {
    this.size = [width, height];
    this.occupancy = new Map();
    this.captionByCell = new Map();
  }

  updateOccupancy(cells, delta) {
    for (const cell of cells) this.occupancy.set(cell, (this.occupancy.get(cell) ?? 0) + delta);
  }

  /** Mark `cells` as occupied, and reposition the captions that overlap them. */
  addStrokeCells(cells) {
    this.updateOccupancy(cells, 1);
    for (const caption of new Set(cells.map((cell) => this.captionByCell.get(cell)))) {
      if (!caption) continue;
      this.removeCaption(caption);
      this.addCaption(caption);
    }
  }

  /** Move `caption` to the candidate position with the lowest overlap cost, or hide it. */
  addCaption(caption) {
    const candidates = this.listCandidateCentres(caption).map((centre, rank) => {
      const cells = findCaptionCells(centre, caption.width);
      const overlapCount = cells.filter((cell) => this.occupancy.get(cell)).length;
      return { centre, cells, overlapCount, cost: overlapCount + POSITION_RANK_PENALTY * rank };
    });
    const { centre, cells, overlapCount } = candidates.reduce((a, b) => (b.cost < a.cost ? b : a));
    const isHidden = overlapCount > MAX_OVERLAP_FRACTION * cells.length;
    caption.element.setAttribute("x", centre[0]);
    caption.element.setAttribute("y", centre[1]);
    caption.element.setAttribute("visibility", isHidden ? "hidden" : "visible");
    caption.cells = isHidden ? [] : cells;
    this.updateOccupancy(caption.cells, 1);
    for (const cell of caption.cells) this.captionByCell.set(cell, caption);
  }

  removeCaption(caption) {
    this.updateOccupancy(caption.cells, -1);
    for (const cell of caption.cells) {
      if (this.captionByCell.get(cell) === caption) this.captionByCell.delete(cell);
    }
  }

  /** Return candidate text centres in order of preference, clamped to the canvas. */
  listCandidateCentres({ box, width }) {
    const { left, top, right, bottom } = box;
    const [centreX, centreY] = [(left + right) / 2, (top + bottom) / 2];
    const [leftX, rightX] = [left - width / 2 - 6, right + width / 2 + 6];
    const [aboveY, belowY] = [top - CAPTION_HEIGHT + 3, bottom + CAPTION_HEIGHT - 3];
    const sides = [
      [centreX, aboveY],
      [centreX, belowY],
      [rightX, centreY],
      [leftX, centreY],
    ];
    const shifted = [aboveY, belowY].flatMap((y) => [
      [centreX + width / 2, y],
      [centreX - width / 2, y],
    ]);
    const corners = [top, bottom].flatMap((y) => [
      [rightX, y],
      [leftX, y],
    ]);
    const outerRows = [
      [centreX, aboveY - CAPTION_HEIGHT],
      [centreX, belowY + CAPTION_HEIGHT],
    ];
    const [marginX, marginY] = [width / 2 + 2, CAPTION_HEIGHT / 2 + 2];
    return [...sides, ...shifted, ...corners, ...outerRows].map(([x, y]) => [
      clampValue(x, marginX, this.size[0] - marginX),
      clampValue(y, marginY, this.size[1] - marginY),
    ]);
  }
}
