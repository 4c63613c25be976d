title: Table 1 for the full recogniser, on generated circuits
about: >-
  Folds by writer replace leave-one-out, which would require one training per sketch. The test
  writers are excluded from training, and the paper's model uses the same protocol.

data:
  generator: {domain: paper, n: 80, writers: 8, seed: 0, interspersing: 0.5}
protocol: {kind: folds-by-writer, folds: 2}

models:
  paper's model: paper-auto
  baseline: {extends: paper-auto, interspersing.pairs: []}
  full recogniser: default
  full without pairs: {extends: default, interspersing.pairs: []}

table: table1
measures: [primitives, symbol_f1, rejoined]
compare:
  - [full recogniser, baseline]
  - [full recogniser, full without pairs]
  - [paper's model, baseline]
keep_models: true
