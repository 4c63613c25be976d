// Displays the diagram (see diagram_view.py): nets, readings, problems, the panel and the clean
// drawing. It is requested when drawing pauses, so it adds nothing to the latency of a stroke.

const DIAGRAM_DELAY_MS = 400;
const PROBLEM_RADIUS = 9;
const EMPTY_DIAGRAM = { nets: [], texts: [], problems: [], formats: [], panel: { text: "" } };

class DiagramView {
  constructor(root, canvas, sendRequest) {
    this.root = root.querySelector(".sp-diagram");
    this.canvas = canvas;
    this.sendRequest = sendRequest;
    this.diagram = EMPTY_DIAGRAM;
    this.netLayer = appendSvgElement(canvas.svg, "g", { class: "sp-net" });
    this.problemLayer = appendSvgElement(canvas.svg, "g", { class: "sp-problems" });
    const imageProperties = { className: "sp-schematic", alt: "The clean drawing", hidden: true };
    this.schematic = appendElement(canvas.svg.parentElement, "img", imageProperties);
    this.panel = this.root.querySelector(".sp-panel");
    this.formatSelect = this.root.querySelector("select");
    this.panelButton = this.root.querySelector("[data-action=togglePanel]");
    this.schematicButton = this.root.querySelector("[data-action=toggleSchematic]");
    this.hasSchematic = false;
  }

  /** Show the diagram in `message`, or else schedule a request for one if it may have changed. */
  handleUpdate(message, request) {
    updateProperty(this.root, "hidden", !message.status.hasDiagram);
    if (message.download && request) downloadFile(message.download);
    if (message.diagram) return this.showDiagram(message.diagram);
    if (request?.action === "diagram" || request?.action === "export") return;
    clearTimeout(this.timer);
    // The nets' parts may refer to strokes that no longer exist.
    this.diagram = { ...this.diagram, nets: [] };
    this.netLayer.replaceChildren();
    if (message.status.hasDiagram && this.canvas.strokes.length && !message.replay) {
      this.timer = setTimeout(() => this.requestDiagram(), DIAGRAM_DELAY_MS);
    } else if (this.diagram.formats.length) {
      this.showDiagram(EMPTY_DIAGRAM);
    }
  }

  requestDiagram() {
    this.sendRequest({ action: "diagram", hasSchematic: this.hasSchematic });
  }

  requestExport() {
    this.sendRequest({ action: "export", suffix: this.formatSelect.value });
  }

  togglePanel() {
    this.panel.hidden = !this.panel.hidden;
    this.panelButton.ariaPressed = !this.panel.hidden;
  }

  toggleSchematic() {
    this.schematicButton.ariaPressed = this.hasSchematic = !this.hasSchematic;
    this.schematic.hidden = true;
    if (this.hasSchematic) this.requestDiagram();
  }

  showDiagram(diagram) {
    const { texts, problems, formats, panel, schematic } = (this.diagram = diagram);
    this.canvas.showReadings(texts);
    this.drawProblems();
    this.showPanel(panel, problems);
    if (formats.length && String(formats) !== this.formatsKey) {
      this.formatsKey = String(formats);
      const options = formats.map(([name, suffix]) => new Option(`${name} (${suffix})`, suffix));
      this.formatSelect.replaceChildren(...options);
    }
    if (schematic) this.schematic.src = `data:image/svg+xml;base64,${schematic}`;
    if (schematic || !formats.length) this.schematic.hidden = !(schematic && this.hasSchematic);
  }

  showPanel({ title, text, isTable }, problems) {
    if (title) this.panelButton.textContent = title;
    const container = this.panel.querySelector(".sp-document");
    container.replaceChildren();
    if (isTable) {
      const table = appendElement(container, "table");
      text.split("\n").forEach((line, index) => {
        const row = table.insertRow();
        for (const textContent of line.split(",")) {
          appendElement(row, index ? "td" : "th", { textContent });
        }
      });
    } else {
      appendElement(container, "pre", { textContent: text });
    }
    const list = this.panel.querySelector("ol");
    list.replaceChildren();
    for (const { message } of problems) appendElement(list, "li", { textContent: message });
    const summary = problems.length ? formatCount(problems.length, "problem") : "";
    this.root.querySelector(".sp-problem-count").textContent = summary;
  }

  drawProblems() {
    this.netLayer.replaceChildren();
    this.problemLayer.replaceChildren();
    this.diagram.problems.forEach((problem, index) => {
      const [x, y] = this.getPixel(problem);
      appendSvgElement(this.problemLayer, "circle", { cx: x, cy: y, r: PROBLEM_RADIUS });
      const position = { x: x + PROBLEM_RADIUS, y: y + 2 * PROBLEM_RADIUS };
      appendSvgElement(this.problemLayer, "text", position).textContent = index + 1;
    });
  }

  /** Highlight the net at `point`, and return a description of what is there, if anything. */
  describePoint(point) {
    this.netLayer.replaceChildren();
    if (!point || this.hasSchematic) return undefined;
    const { nets, problems } = this.diagram;
    const isNear = (item) => computeDistance(this.getPixel(item), point) <= PROBLEM_RADIUS;
    const isHit = createHitPredicate(this.canvas, point);
    const net =
      nets.find(({ parts }) => parts.some(isHit)) ??
      nets.find(({ terminals }) => terminals.some(isNear));
    if (net) this.drawNet(net);
    const netName = net && (net.number ? `Net ${net.number}` : "Net 0 (ground)");
    return problems.find(isNear)?.message ?? netName;
  }

  drawNet({ parts, terminals }) {
    const pathData = this.canvas.getPolylines(parts).map(formatPathData).join("");
    appendSvgElement(this.netLayer, "path", { d: pathData });
    for (const terminal of terminals) {
      const [x, y] = this.getPixel(terminal);
      appendSvgElement(this.netLayer, "circle", { cx: x, cy: y, r: 3 });
      appendSvgElement(this.netLayer, "text", { x: x + 8, y: y - 8 }).textContent = terminal.name;
    }
  }

  getPixel({ x, y }) {
    return this.canvas.convertToPixels({ x: [x], y: [y] })[0];
  }
}

function downloadFile({ name, content }) {
  const href = `data:application/octet-stream;base64,${content}`;
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
