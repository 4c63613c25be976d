title: Accuracy on sketches with no interspersing
about: >-
  The paper's section 4.3: the models and folds of Table 1, tested only on the sketches with no
  interspersing. The paper's Wilcoxon test is the paired test whose unit is the sketch.

data:
  generator: {domain: paper, n: 40, writers: 4, seed: 0, interspersing: 0.5}
protocol: {kind: leave-one-out, test_on: plain}

models:
  paper's model: {extends: paper, engine: compiled}
  baseline: {extends: paper, engine: compiled, interspersing.pairs: []}
  baseline, plain data: {extends: paper, engine: compiled, interspersing.pairs: [], train_on: plain}

measures: [primitives]
compare:
  - [paper's model, baseline]
  - [paper's model, "baseline, plain data"]
workers: -1
