title: The options of the paper's section 3.6, on the flowcharts corpus
about: >-
  The paper's model with each option separately and with all options, under four folds by writer.
  Each is compared with the network that the paper describes.

data:
  corpus: flowcharts
  writers:
    [writer1, writer2, writer3, writer4, writer5, writer6, writer7, writer8, writer9, writer11,
     writer12, writer13, writer14, writer16, writer17, writer18, writer19, writer20, writer21,
     writer22, writer23, writer24, writer25, writer26, writer27, writer29, writer30, writer31,
     writer33, writer34]
protocol: {kind: folds-by-writer, folds: 4}

models:
  as in the paper:
    extends: paper-auto
    interspersing: &paper {state_dependent: false, same_class: false, depth: 1}
  no pairs: {extends: paper-auto, interspersing.pairs: []}
  state-dependent start: {extends: paper-auto, interspersing: {<<: *paper, state_dependent: true}}
  same class: {extends: paper-auto, interspersing: {<<: *paper, same_class: true}}
  depth 2: {extends: paper-auto, interspersing: {<<: *paper, depth: 2}}
  default: paper-auto
  all three:
    extends: paper-auto
    interspersing: {state_dependent: true, same_class: true, depth: 2}

measures: [symbol_f1, rejoined, primitives]
workers: -1
