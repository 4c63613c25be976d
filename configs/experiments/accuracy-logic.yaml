title: Accuracy on the logic corpus
about: >-
  Four folds by writer, with each stage of the full recogniser disabled in turn, and with the test
  ink transformed to simulate other input devices. The full recogniser's rows share one training in
  each fold.

data:
  corpus: logic
  writers: [w01, w02, w03, w05, w06, w07, w09, w10, w11, w13, w14, w15, w17, w18, w19, w21, w22, w23]
protocol: {kind: folds-by-writer, folds: 4}

models:
  paper's model: paper-auto
  neither stage: {extends: logic, stages: {dbn: false, objects: false}}
  learned evidence: {extends: logic, stages.objects: false}
  whole: logic
  whole without pairs: {extends: logic, interspersing.pairs: []}
  whole without the DBN: {extends: logic, stages.dbn: false}
  whole, no times: {extends: logic, test_ink: no-times}
  whole, every second point: {extends: logic, test_ink: every-second-point}
  whole, scaled and shifted: {extends: logic, test_ink: scaled}

measures: [symbol_f1, rejoined]
compare:
  - [whole, paper's model]
  - [learned evidence, neither stage]
  - [whole, learned evidence]
  - [whole, whole without pairs]
  - [whole, whole without the DBN]
keep_models: true
