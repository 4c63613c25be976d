title: Training and recognition times
about: >-
  The paper's sections 4.4 and 4.5, on generated circuits of its size: Figs. 5 and 6 and Tables 3
  and 4, on the compiled engine and on the junction tree.

data:
  generator: {domain: paper, n: 110, writers: 1, seed: 0}

models:
  compiled: {extends: paper, engine: compiled}
  junction tree: paper

timing:
  training_sizes: [1, 2, 5, 10, 15, 20, 40, 70, 100]  # the paper stops at 20
  repeats: 10
  many_classes:  # Table 4
    data:
      generator: {domain: analog, n: 40, writers: 1, seed: 0}
    model:
      extends: paper-auto
      label_map:  # which leaves the paper's ten classes
        {ac_source: voltage_source, inductor: resistor, switch: resistor, op_amp: fet, text: null}
      interspersing.pairs: [[transistor, wire]]
