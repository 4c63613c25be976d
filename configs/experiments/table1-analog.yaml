title: Table 1 on the analog corpus
about: >-
  The paper's section 4.1 on real ink with eleven classes: a model for each writer under
  leave-one-out, with the pairs that occur in its training data. The baseline has no pairs, and is
  trained both on all the data and, as in the paper, on the sketches with no interspersing.

data:
  corpus: analog
  writers: [w01, w02, w03, w05, w06, w08, w09, w10]
protocol: leave-one-out

models:
  paper's model: paper-auto
  baseline: {extends: paper-auto, interspersing.pairs: []}
  baseline, plain data: {extends: paper-auto, interspersing.pairs: [], train_on: plain}

table: table1
measures: [primitives, symbol_f1, rejoined]
compare:
  - [paper's model, baseline]
  - [paper's model, "baseline, plain data"]
workers: -1
