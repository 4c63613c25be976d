# The occasionally dishonest casino: a hidden Markov model.
# A dealer swaps between a fair die and one that favours six. Only the rolls are seen.
variables:
  Die:
    states: [fair, loaded]
    first: [0.5, 0.5]
    given: prev(Die)
    table:
      fair:   [0.95, 0.05]
      loaded: [0.10, 0.90]

observations:
  Roll:
    states: [1, 2, 3, 4, 5, 6]
    given: Die
    table:
      fair:   [1/6, 1/6, 1/6, 1/6, 1/6, 1/6]
      loaded: [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]
