// Puts a running pad back into its cell after a page reload (see notebook_cells.py).
//
// A reload displays the outputs in the notebook's file. They lack the pad if the file was not saved,
// and JupyterLab renders no widget from them if the notebook is untrusted. It does load the widgets
// of the running kernel, so the pad can emit its output again, as a rerun of the cell would.

const WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json";
const INERT_MIME_TYPES = ["text/plain", "image/png", "image/jpeg"];

function isPadOutput(output) {
  return String(output.data?.["text/plain"]).startsWith("<DrawingPad");
}

function getModelId(output) {
  return output?.data?.[WIDGET_MIME_TYPE]?.model_id;
}

/** Return `output` without the representations that can run code. */
function removeActiveContent(output) {
  if (!output.data) return output;
  const entries = Object.entries(output.data).filter(([type]) => INERT_MIME_TYPES.includes(type));
  return { ...output, data: Object.fromEntries(entries) };
}

/** Make `data` the pad output of `cell` with the index `padIndex`. */
function reattachOutput(cell, { padIndex, data }) {
  // Trust applies to a whole cell, and must not extend to content from an untrusted file.
  const outputs = cell.outputs.toJSON().map(cell.trusted ? (item) => item : removeActiveContent);
  const output = { output_type: "display_data", data, metadata: {} };
  const storedOutput = outputs.filter(isPadOutput)[padIndex];
  if (getModelId(storedOutput) === getModelId(output)) return;
  if (storedOutput) outputs[outputs.indexOf(storedOutput)] = output;
  // Another widget, such as an ipywidgets.Output, may contain the pad.
  else if (outputs.some((item) => getModelId(item) && !isPadOutput(item))) return;
  else outputs.push(output);
  cell.outputs.clear();
  cell.trusted = true;
  cell.outputs.fromJSON(outputs);
}

function reattachPad({ model }) {
  // Only JupyterLab and Jupyter Notebook give a widget access to its document.
  for (const cell of model.widget_manager?.context?.model?.cells ?? []) {
    if (cell.type !== "code" || cell.executionState === "running") continue;
    for (const output of model.get("_cell_outputs")) {
      if (output.cellId === cell.id) reattachOutput(cell, output);
    }
  }
}
