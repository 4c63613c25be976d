# A hierarchical HMM with two levels. A word is a left-to-right sequence of phases, and the next
# word begins only after End, which can be true only in the last phase.
variables:
  Word:
    states: [rise, fall]
    first: [0.5, 0.5]
    switch: prev(End)
    cases:
      - {when: false, given: prev(Word), table: copy}
      - {when: true, given: prev(Word), table: [[0.2, 0.8], [0.7, 0.3]]}
  Phase:
    states: [onset, middle, offset]
    first: {use: start}
    switch: prev(End)
    cases:
      - {when: true, use: start}
      - when: false
        given: prev(Phase)
        table:
          onset:  {onset: 0.6, middle: 0.4}
          middle: {middle: 0.7, offset: 0.3}
          offset: {offset: 1}
  End:
    states: [false, true]
    given: Phase
    table:
      offset: [0.5, 0.5]
      "*":    [1, 0]

observations:
  Pitch:
    given: [Word, Phase]
    emission:
      family: gaussian
      means:
        rise: [0, 2, 4]
        fall: [5, 3, 1]
      variances: 0.25

distributions:
  start: {table: {onset: 1}}
