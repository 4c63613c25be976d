# The full recogniser for digital logic diagrams.
classes:
  - wire
  - and_gate
  - or_gate
  - not_gate
  - nand_gate
  - nor_gate
  - xor_gate
  - xnor_gate
  - bubble
  - label
  - label_box
connectors: [wire]
