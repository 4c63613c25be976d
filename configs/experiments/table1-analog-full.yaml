title: Table 1 for the full recogniser, on the analog corpus
about: >-
  Folds by writer replace leave-one-out, which would require one training per sketch. The test
  writers are excluded from training, and the paper's model uses the same protocol.

data:
  corpus: analog
  writers: [w01, w02, w03, w05, w06, w08, w09, w10]
protocol: {kind: folds-by-writer, folds: 4}

models:
  paper's model: paper-auto
  baseline: {extends: paper-auto, interspersing.pairs: []}
  full recogniser: analog
  full without pairs: {extends: analog, interspersing.pairs: []}

table: table1
measures: [primitives, symbol_f1, rejoined]
compare:
  - [full recogniser, baseline]
  - [full recogniser, full without pairs]
  - [paper's model, baseline]
keep_models: true
