title: Table 2 on the analog corpus
about: >-
  The paper's section 4.2 on the real sketches that have a transistor and no interspersing. Each is
  recognised as drawn, and again after a wire has been moved in time into each transistor, by a
  model trained on its writer's other sketches and their moved copies.

data:
  corpus: analog
  writers: [w01, w02, w03, w05, w06, w08, w09, w10]
protocol: {kind: leave-one-out, test_on: movable}
move: {wire: wire, into: [transistor, fet]}

models:
  paper's model: {extends: paper-auto, train_on: with-moved}
  baseline: {extends: paper-auto, interspersing.pairs: [], train_on: with-moved}
  baseline, plain data: {extends: paper-auto, interspersing.pairs: [], train_on: plain}
grid:
  test_ink: [as-drawn, wires-moved]

table: table2
measures: [primitives, rejoined]
compare:
  - [paper's model, baseline]
  - [paper's model, "baseline, plain data"]
workers: -1
