# The paper's model, with the classes and pairs found in the training data.
model: paper
engine: compiled

classes: auto
connectors: [wire]

interspersing:
  pairs: auto
  min_count: 2
