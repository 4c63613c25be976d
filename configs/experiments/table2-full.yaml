title: Table 2 for the full recogniser, on generated circuits
about: >-
  Wires are moved into the transistors of the test sketches that have no interspersing. The training
  data contains only the interspersings that other writers drew, and is the same as in table1-full.

data:
  generator: {domain: paper, n: 80, writers: 8, seed: 0, interspersing: 0.5}
protocol: {kind: folds-by-writer, folds: 2, test_on: movable}
move: {wire: wire, into: [transistor]}

models:
  paper's model: paper-auto
  baseline: {extends: paper-auto, interspersing.pairs: []}
  full recogniser: default
  full without pairs: {extends: default, interspersing.pairs: []}
grid:
  test_ink: [as-drawn, wires-moved]

table: table2
measures: [primitives, rejoined]
compare:
  - [full recogniser, baseline]
  - [full recogniser, full without pairs]
  - [paper's model, baseline]
keep_models: true
