# Logic diagrams. A gate names its output, and has a numbered terminal for each input wire.
name: logic
connectors: [wire]
text: [label]
net_names: [Cin, Cout, CLK, EN, in, out, sum, carry]
symbols:
  and_gate: {shape: gate, terminals: [output], function: and}
  or_gate: {shape: gate, terminals: [output], function: or}
  xor_gate: {shape: gate, terminals: [output], function: xor}
  nand_gate: {shape: gate, terminals: [output], function: nand}
  nor_gate: {shape: gate, terminals: [output], function: nor}
  xnor_gate: {shape: gate, terminals: [output], function: xnor}
  not_gate: {shape: buffer, terminals: [output, 1], function: not}
  bubble: {shape: bubble, terminals: [output, 1], function: not}
  label_box: {shape: tag, terminals: [1]}
