title: Table 2 on generated circuits
about: >-
  The paper's section 4.2: circuits with no interspersing are recognised as drawn, and again after a
  wire has been moved in time into each transistor. Each is tested on a model trained on its
  writer's other circuits and their moved copies. As in the paper, a second baseline is trained
  without moved copies.

data:
  generator: {domain: paper, n: 40, writers: 4, seed: 0, interspersing: 0}
protocol: {kind: leave-one-out, test_on: movable}
move: {wire: wire, into: [transistor]}

models:
  paper's model: {extends: paper, engine: compiled, train_on: with-moved}
  baseline: {extends: paper, engine: compiled, interspersing.pairs: [], train_on: with-moved}
  baseline, plain data: {extends: paper, engine: compiled, interspersing.pairs: [], train_on: plain}
grid:
  test_ink: [as-drawn, wires-moved]

table: table2
measures: [primitives, rejoined]
compare:
  - [paper's model, baseline]
  - [paper's model, "baseline, plain data"]
workers: -1
