title: Accuracy on the analog corpus
about: >-
  Four folds by writer, with each stage of the full recogniser disabled in turn, and with the test
  ink transformed to simulate other input devices. The full recogniser's rows share one training in
  each fold, except for the default config, which is trained separately.

data:
  corpus: analog
  writers: [w01, w02, w03, w05, w06, w08, w09, w10]
protocol: {kind: folds-by-writer, folds: 4}

models:
  paper's model: paper-auto
  neither stage: {extends: analog, stages: {dbn: false, objects: false}}
  learned evidence: {extends: analog, stages.objects: false}
  whole: analog
  whole without pairs: {extends: analog, interspersing.pairs: []}
  whole without the DBN: {extends: analog, stages.dbn: false}
  default config: default
  whole, no times: {extends: analog, test_ink: no-times}
  whole, every second point: {extends: analog, test_ink: every-second-point}
  whole, scaled and shifted: {extends: analog, test_ink: scaled}

measures: [symbol_f1, rejoined]
compare:
  - [whole, paper's model]
  - [learned evidence, neither stage]
  - [whole, learned evidence]
  - [whole, whole without pairs]
  - [whole, whole without the DBN]
keep_models: true
