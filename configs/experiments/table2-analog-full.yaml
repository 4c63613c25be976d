title: Table 2 for the full recogniser, on the analog corpus
about: >-
  Wires are moved into the transistors of the test sketches that have no interspersing. The training
  data contains only the interspersings that other writers drew, and is the same as in
  table1-analog-full.

data:
  corpus: analog
  writers: [w01, w02, w03, w05, w06, w08, w09, w10]
protocol: {kind: folds-by-writer, folds: 4, test_on: movable}
move: {wire: wire, into: [transistor, fet]}

models:
  paper's model: paper-auto
  baseline: {extends: paper-auto, interspersing.pairs: []}
  full recogniser: analog
  full without pairs: {extends: analog, interspersing.pairs: []}
grid:
  test_ink: [as-drawn, wires-moved]

table: table2
measures: [primitives, rejoined]
compare:
  - [full recogniser, baseline]
  - [full recogniser, full without pairs]
  - [paper's model, baseline]
keep_models: true
