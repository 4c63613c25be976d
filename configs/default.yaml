# The full recogniser, for any domain: the classes and pairs are those of the training data.
model: full
engine: compiled

classes: auto
connectors: [wire]

interspersing:
  pairs: auto
