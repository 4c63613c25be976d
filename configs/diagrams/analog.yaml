# Analog circuits: each symbol's terminals, and the rule that locates them in its ink.
name: analog
connectors: [wire]
text: [text]
net_names: [Vcc, Vdd, Vee, Vss, Vin, Vout, GND, in, out]
net_unit: V
symbols:
  resistor: {shape: inline, terminals: [1, 2], prefix: R, unit: Ω}
  capacitor: {shape: plates, terminals: [1, 2], prefix: C, unit: F}
  inductor: {shape: inline, terminals: [1, 2], prefix: L, unit: H}
  switch: {shape: inline, terminals: [1, 2], prefix: S}
  ac_source: {shape: circle, terminals: [1, 2], prefix: V, unit: V}
  battery: {shape: plates, terminals: [plus, minus], prefix: V, unit: V}
  voltage_source: {shape: signed_circle, terminals: [plus, minus], prefix: V, unit: V}
  current_source: {shape: arrow_circle, terminals: [head, tail], prefix: I, unit: A}
  diode: {shape: diode, terminals: [cathode, anode], prefix: D}
  transistor: {shape: bipolar, terminals: [base, collector, emitter], prefix: Q}
  fet: {shape: field_effect, terminals: [gate, 1, 2], prefix: M}
  op_amp: {shape: amplifier, terminals: [output, plus, minus], prefix: U}
  ground: {shape: ground, terminals: [1]}
