# Fig. 2 of Sezgin and Davis (2008): the switching parent MUX selects the parent of OBS.
# No arc crosses slices, so frames are independent. The probabilities are illustrative.
variables:
  P1:  {states: 2, table: [0.3, 0.7]}
  P2:  {states: 2, table: [0.6, 0.4]}
  MUX: {states: [1, 2], table: [0.5, 0.5]}

observations:
  OBS:
    states: [low, middle, high]
    switch: MUX
    cases:
      - {when: 1, given: P1, table: [[0.9, 0.1, 0.0], [0.1, 0.9, 0.0]]}
      - {when: 2, given: P2, table: [[0.0, 0.5, 0.5], [0.0, 0.1, 0.9]]}
