title: Table 1 on generated circuits
about: >-
  The paper's section 4.1: four writers with ten circuits each, and a model for each writer under
  leave-one-out. The baseline is the same network with no pairs. The paper trains it only on
  sketches with no interspersing, which confounds the model with the training set size, so the first
  comparison gives it all the data.

data:
  generator: {domain: paper, n: 40, writers: 4, seed: 0, interspersing: 0.5}
protocol: leave-one-out

models:
  paper's model: {extends: paper, engine: compiled}
  baseline: {extends: paper, engine: compiled, interspersing.pairs: []}
  baseline, plain data: {extends: paper, engine: compiled, interspersing.pairs: [], train_on: plain}

table: table1
measures: [primitives, symbol_f1, rejoined]
compare:
  - [paper's model, baseline]
  - [paper's model, "baseline, plain data"]
workers: -1
