"""A clean drawing in the layout of the sketch: standard symbols, and wires routed on a grid."""
