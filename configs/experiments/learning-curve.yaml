title: Learning curve on the analog corpus
about: >-
  Four folds by writer, each trained on a random sample of the other writers' sketches. A larger
  sample contains the smaller ones, and all models use the same samples.

data:
  corpus: analog
  writers: [w01, w02, w03, w05, w06, w08, w09, w10]
protocol: {kind: folds-by-writer, folds: 4}

models:
  paper's model: paper-auto
  full recogniser: analog
  without the DBN: {extends: analog, stages.dbn: false}
grid:
  train_size: [5, 10, 20]

measures: [symbol_f1, rejoined]
keep_models: true
