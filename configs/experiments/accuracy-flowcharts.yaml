title: Accuracy on the flowcharts corpus
about: >-
  Four folds by writer, with each stage of the full recogniser disabled in turn, and with the test
  ink transformed to simulate other input devices. The full recogniser's rows share one training in
  each fold.

data:
  corpus: flowcharts
  writers:
    [writer1, writer2, writer3, writer4, writer5, writer6, writer7, writer8, writer9, writer11,
     writer12, writer13, writer14, writer16, writer17, writer18, writer19, writer20, writer21,
     writer22, writer23, writer24, writer25, writer26, writer27, writer29, writer30, writer31,
     writer33, writer34]
protocol: {kind: folds-by-writer, folds: 4}

models:
  paper's model: paper-auto
  neither stage: {extends: flowcharts, stages: {dbn: false, objects: false}}
  learned evidence: {extends: flowcharts, stages.objects: false}
  whole: flowcharts
  whole without pairs: {extends: flowcharts, interspersing.pairs: []}
  whole without the DBN: {extends: flowcharts, stages.dbn: false}
  whole, every second point: {extends: flowcharts, test_ink: every-second-point}
  whole, scaled and shifted: {extends: flowcharts, test_ink: scaled}

measures: [symbol_f1, rejoined]
compare:
  - [whole, paper's model]
  - [learned evidence, neither stage]
  - [whole, learned evidence]
  - [whole, whole without pairs]
  - [whole, whole without the DBN]
keep_models: true
