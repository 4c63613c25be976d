# The full recogniser for analog circuits.
classes:
  - wire
  - resistor
  - capacitor
  - battery
  - transistor
  - ac_source
  - current_source
  - diode
  - fet
  - ground
  - voltage_source
  - inductor
  - op_amp
  - switch
  - text
connectors: [wire]

symmetry:
  turn: true
  mirror: true
