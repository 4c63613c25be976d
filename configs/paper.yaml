# The model of Sezgin and Davis (2008), with exact inference on a junction tree.
model: paper
engine: junction-tree

classes: [wire, resistor, capacitor, battery, transistor]
connectors: [wire]

interspersing:
  pairs:
    - [transistor, wire]  # a transistor may be suspended while a wire is drawn
  same_class: false
  state_dependent: false

# Analog ink, real or generated, has classes that the paper lacks. Training ignores them.
label_map:
  ac_source: null
  current_source: null
  diode: null
  fet: null
  ground: null
  voltage_source: null
  inductor: null
  op_amp: null
  switch: null
  text: null

features: [length, relative_length, angle, relative_angle, turn]
emissions: gmm
sizes:
  states: 6
  components: 3
