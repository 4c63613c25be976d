title: The options of the paper's section 3.6, on the logic corpus
about: >-
  The paper's model with each option separately and with all options, under four folds by writer.
  Each is compared with the network that the paper describes.

data:
  corpus: logic
  writers: [w01, w02, w03, w05, w06, w07, w09, w10, w11, w13, w14, w15, w17, w18, w19, w21, w22, w23]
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
