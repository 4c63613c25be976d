// The toolbars, class buttons and status line. User text is never parsed as HTML.

const TEMPLATE = `
  <div class="sp-toolbar">
    <span class="sp-group sp-modes">
      <button data-mode="draw" title="Draw with a pen, a finger or the mouse (D)">Draw</button>
      <button data-mode="erase" title="Erase whole strokes (E)">Erase</button>
      <button data-mode="label" title="Select ink to label, move or delete it (L)">Label</button>
      <button data-mode="pan" title="Move the view (P, two fingers or the middle button)">Pan</button>
    </span>
    <span class="sp-group">
      <button data-action="undo" title="Undo the last edit (Ctrl+Z)">Undo</button>
      <button data-action="redo" title="Repeat the undone edit (Ctrl+Shift+Z)">Redo</button>
    </span>
    <span class="sp-group">
      <button data-action="zoomOut" aria-label="Zoom out" title="Zoom out (-)">−</button>
      <button data-action="fit" title="Show the whole sketch (0)">Fit</button>
      <button data-action="zoomIn" aria-label="Zoom in" title="Zoom in (+)">+</button>
    </span>
    <button data-action="clear" title="Discard this sketch; Undo restores it">Clear</button>
    <button data-action="replay" title="Replay drawing and recognition">Replay</button>
    <button data-action="stopReplay" hidden>Stop</button>
    <button data-action="finish" title="Recognise the sketch as complete">Finish</button>
    <span class="sp-spacer"></span>
    <span class="sp-stepper">
      <button data-action="stepBack" aria-label="Step back" title="Step back (Page Up)">‹</button>
      <span class="sp-position"></span>
      <button data-action="stepForward" aria-label="Step forward" title="Step forward (Page Down)">›</button>
    </span>
    <button data-action="next" title="Keep this sketch and start a blank one">Next sketch</button>
    <button data-action="save" title="Write all sketches to a file">Save</button>
  </div>
  <div class="sp-canvas" tabindex="0"></div>
  <div class="sp-toolbar sp-classes"></div>
  <div class="sp-labelling">
    <div class="sp-toolbar">
      <input class="sp-class-name" aria-label="New class" placeholder="New class" maxlength="100" size="14">
      <button class="sp-add" title="Assign this class to the selection">Add</button>
      <input class="sp-text" aria-label="Retype the text" placeholder="Retype the text" size="14">
      <button data-action="flip" title="Reverse the polarity or the direction">Flip</button>
      <span class="sp-spacer"></span>
      <button data-action="selectUnlabelled" title="Select all unlabelled ink">Select the rest</button>
      <button data-action="unlabel" title="Remove your labels from the selection">Unlabel</button>
      <button data-action="deleteSelection" title="Erase the selected ink (Delete)">Delete</button>
      <button data-action="accept" title="Convert the predictions to labels">Accept guesses</button>
      <button data-action="fineTune" title="Train the model on the labelled sketches">Fine-tune</button>
    </div>
    <details class="sp-class-editor"><summary>Edit classes</summary><div></div></details>
  </div>
  <div class="sp-status"><span class="sp-notice" role="status"></span><span class="sp-counts"></span></div>
  <div class="sp-diagram" hidden>
    <div class="sp-toolbar">
      <button data-action="togglePanel" aria-pressed="false">Diagram</button>
      <button data-action="toggleSchematic" aria-pressed="false" title="Switch between the ink and the clean drawing">Clean drawing</button>
      <span class="sp-problem-count"></span>
      <span class="sp-spacer"></span>
      <select aria-label="Download format"></select>
      <button data-action="export" title="Download the diagram in this format">Export</button>
    </div>
    <div class="sp-panel" hidden><div class="sp-document"></div><ol></ol></div>
  </div>`;
const CLASS_ROW_TEMPLATE = `
  <input class="sp-name" maxlength="100" size="14">
  <label><input type="checkbox"> Connector</label>
  <button title="Remove this class and its labels; Undo restores them">Remove</button>`;

function formatCount(count, singular, plural = `${singular}s`) {
  return `${count} ${count === 1 ? singular : plural}`;
}

/** Skip redundant DOM writes, which trigger a layout even when the value is unchanged. */
function updateProperty(element, property, value) {
  if (element[property] !== value) element[property] = value;
}

function appendElement(parent, tagName, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tagName), properties));
}

function listenForEnter(input, listener) {
  input.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) listener();
  };
}

class Controls {
  /** `onLabel(name)` returns whether the label was applied. */
  constructor(root, { onAction, onModeChange, onLabel, onRetype, onRequest }) {
    root.innerHTML = TEMPLATE;
    this.root = root;
    this.onLabel = onLabel;
    this.onRequest = onRequest;
    this.actionButtons = new Map();
    this.classButtons = new Map();
    for (const button of root.querySelectorAll("[data-action]")) {
      this.actionButtons.set(button.dataset.action, button);
      button.onclick = () => onAction(button.dataset.action);
    }
    for (const button of root.querySelectorAll("[data-mode]")) {
      button.onclick = () => onModeChange(button.dataset.mode);
    }
    const input = root.querySelector(".sp-class-name");
    const submitClassName = () => {
      if (input.value.trim() && onLabel(input.value)) input.value = "";
    };
    root.querySelector(".sp-add").onclick = submitClassName;
    listenForEnter(input, submitClassName);
    this.textInput = root.querySelector(".sp-text");
    listenForEnter(this.textInput, () => onRetype(this.textInput.value));
  }

  showMode(mode) {
    this.root.dataset.activeMode = mode;
    for (const button of this.root.querySelectorAll("[data-mode]")) {
      button.setAttribute("aria-pressed", button.dataset.mode === mode);
    }
  }

  showClasses(classes) {
    this.classButtons.clear();
    for (const { name, shortName, colour } of classes) {
      const button = document.createElement("button");
      button.style.setProperty("--sp-class-colour", colour);
      button.append(shortName, document.createElement("small"));
      button.title = name;
      button.onclick = () => this.onLabel(name);
      this.classButtons.set(name, button);
    }
    this.root.querySelector(".sp-classes").replaceChildren(...this.classButtons.values());
    const rows = classes.filter((style) => style.isEditable).map((s) => this.createClassRow(s));
    this.root.querySelector(".sp-class-editor").hidden = !rows.length;
    this.root.querySelector(".sp-class-editor div").replaceChildren(...rows);
    this.hasTextClass = classes.some((style) => style.isText);
  }

  createClassRow({ name, isConnector }) {
    const row = document.createElement("div");
    row.className = "sp-toolbar";
    row.innerHTML = CLASS_ROW_TEMPLATE;
    const [nameInput, checkbox, removeButton] = row.querySelectorAll("input, button");
    const sendRequest = (action, fields) => this.onRequest({ action, name, ...fields });
    Object.assign(nameInput, { value: name, ariaLabel: `Name of ${name}` });
    nameInput.onchange = () => sendRequest("renameClass", { newName: nameInput.value });
    listenForEnter(nameInput, () => nameInput.blur());
    checkbox.checked = isConnector;
    checkbox.onchange = () => sendRequest("setConnector", { isConnector: checkbox.checked });
    removeButton.onclick = () => sendRequest("removeClass");
    return row;
  }

  /** `percentages` maps class names to their probabilities for the selected object. */
  showState({ status, strokeCount, hasSelection, hasPolarity, isReplaying, percentages }) {
    const { labelCount, sketchIndex, storedSketchCount, hasUnsavedChanges } = status;
    const isEditable = strokeCount > 0 && !isReplaying;
    const isEnabled = {
      undo: status.canUndo && !isReplaying,
      redo: status.canRedo && !isReplaying,
      stepBack: sketchIndex > 0,
      stepForward: sketchIndex < storedSketchCount,
      deleteSelection: hasSelection,
      flip: hasPolarity,
      fineTune: Boolean(status.hasLabels),
      export: isEditable,
      clear: isEditable,
      replay: isEditable,
      finish: isEditable && !status.isFinished,
      next: isEditable,
      save: isEditable || status.storedSketchCount > 0,
      selectUnlabelled: isEditable,
      unlabel: hasSelection,
      accept: isEditable,
    };
    const isHidden = {
      replay: isReplaying,
      stopReplay: !isReplaying,
      finish: !status.hasModel,
      accept: !status.hasModel,
      flip: !status.hasDiagram,
      fineTune: !status.hasDiagram,
    };
    for (const [action, button] of this.actionButtons) {
      updateProperty(button, "disabled", action in isEnabled && !isEnabled[action]);
      updateProperty(button, "hidden", Boolean(isHidden[action]));
    }
    for (const [name, button] of this.classButtons) {
      const text = percentages.has(name) ? `${percentages.get(name)}%` : "";
      updateProperty(button, "disabled", !hasSelection);
      updateProperty(button.lastChild, "textContent", text);
    }
    updateProperty(this.textInput, "hidden", !this.hasTextClass);
    updateProperty(this.textInput, "disabled", !hasSelection);
    const position = `${sketchIndex + 1} / ${storedSketchCount + 1}`;
    updateProperty(this.root.querySelector(".sp-position"), "textContent", position);
    updateProperty(this.root.querySelector(".sp-stepper"), "hidden", !storedSketchCount);
    const fields = [
      formatCount(strokeCount, "stroke"),
      labelCount && formatCount(labelCount, "label"),
      storedSketchCount && `${formatCount(storedSketchCount, "sketch", "sketches")} kept`,
      hasUnsavedChanges && "not saved",
    ];
    const summary = fields.filter(Boolean).join(" · ");
    updateProperty(this.root.querySelector(".sp-counts"), "textContent", summary);
  }

  showNotice(text, isError = false) {
    const element = this.root.querySelector(".sp-notice");
    updateProperty(element, "textContent", text);
    element.classList.toggle("sp-error", isError);
  }
}
