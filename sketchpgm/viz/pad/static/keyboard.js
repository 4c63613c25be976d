// Keyboard shortcuts. Jupyter's own are suppressed while the pad has focus, except for saving.

const KEY_MODES = { d: "draw", e: "erase", l: "label", p: "pan" };
const KEY_ACTIONS = {
  "ctrl+z": "undo",
  "ctrl+shift+z": "redo",
  "ctrl+y": "redo",
  "ctrl+a": "selectAll",
  escape: "deselect",
  delete: "deleteSelection",
  backspace: "deleteSelection",
  pageup: "stepBack",
  pagedown: "stepForward",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  0: "fit",
};
const KEY_DIRECTIONS = {
  arrowleft: [-1, 0],
  arrowright: [1, 0],
  arrowup: [0, -1],
  arrowdown: [0, 1],
};

function trackKeyboard(root, { onAction, onModeChange, onArrow }) {
  root.addEventListener("keydown", (event) => {
    const prefix = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
    const key = prefix + event.key.toLowerCase();
    // JupyterLab reads this attribute when the event has bubbled up to the document.
    root.toggleAttribute("data-lm-suppress-shortcuts", key !== "ctrl+s");
    if (event.altKey || event.target.matches("input, select")) return;
    if (key in KEY_MODES) onModeChange(KEY_MODES[key]);
    else if (key in KEY_ACTIONS) onAction(KEY_ACTIONS[key]);
    else if (key in KEY_DIRECTIONS) onArrow(KEY_DIRECTIONS[key]);
    else return;
    event.preventDefault();
  });
}
