# Fig. 3 of Sezgin and Davis (2008): the network of the `paper` config, before training.
# MUX is the class being drawn; transistor/wire is a wire drawn while a transistor is suspended.
# C[class] is that class's process, whose state 0 is idle. END is true when an object is finished.
variables:
  MUX:
    states: [wire, resistor, capacitor, battery, transistor, transistor/wire]
    primed: wire
    first: {use: mux_prior}
    switch: [prev(END), prev(MUX)]
    cases:
      - {when: {prev(END): true}, given: prev(MUX), use: mux_after_end}
      - {when: {prev(END): false}, given: prev(MUX), use: mux_unfinished}

  # A process restarts after its object ends, advances while it is active, copies its state
  # while it is suspended, and is otherwise reset. The first case that matches applies.
  C[wire]:
    states: 7
    primed: 0
    switch: [MUX, prev(MUX), prev(END)]
    cases:
      - when: {MUX: "*wire", prev(MUX): "*wire", prev(END): true}
        given: row(0)
        use: transition[wire]
      - when: {MUX: "*wire"}
        given: prev(C[wire])
        use: transition[wire]
      - use: reset
  C[resistor]:
    states: 7
    primed: 0
    switch: [MUX, prev(MUX), prev(END)]
    cases:
      - when: {MUX: resistor, prev(MUX): resistor, prev(END): true}
        given: row(0)
        use: transition[resistor]
      - when: {MUX: resistor}
        given: prev(C[resistor])
        use: transition[resistor]
      - use: reset
  C[capacitor]:
    states: 7
    primed: 0
    switch: [MUX, prev(MUX), prev(END)]
    cases:
      - when: {MUX: capacitor, prev(MUX): capacitor, prev(END): true}
        given: row(0)
        use: transition[capacitor]
      - when: {MUX: capacitor}
        given: prev(C[capacitor])
        use: transition[capacitor]
      - use: reset
  C[battery]:
    states: 7
    primed: 0
    switch: [MUX, prev(MUX), prev(END)]
    cases:
      - when: {MUX: battery, prev(MUX): battery, prev(END): true}
        given: row(0)
        use: transition[battery]
      - when: {MUX: battery}
        given: prev(C[battery])
        use: transition[battery]
      - use: reset
  C[transistor]:
    states: 7
    primed: 0
    switch: [MUX, prev(MUX), prev(END)]
    cases:
      - when: {MUX: transistor, prev(MUX): transistor, prev(END): true}
        given: row(0)
        use: transition[transistor]
      - when: {MUX: transistor}
        given: prev(C[transistor])
        use: transition[transistor]
      - when: {MUX: transistor/wire}
        given: prev(C[transistor])
        name: copy
        table: copy
      - use: reset

  END:
    states: [false, true]
    primed: true
    switch: MUX
    cases:
      - {when: "*wire", given: "C[wire]", use: "end[wire]"}
      - {when: resistor, given: "C[resistor]", use: "end[resistor]"}
      - {when: capacitor, given: "C[capacitor]", use: "end[capacitor]"}
      - {when: battery, given: "C[battery]", use: "end[battery]"}
      - {when: transistor, given: "C[transistor]", use: "end[transistor]"}

observations:
  OBS:  # length, relative length, angle and relative angle
    switch: MUX
    cases:
      - {when: "*wire", given: "C[wire]", use: "OBS[wire]"}
      - {when: resistor, given: "C[resistor]", use: "OBS[resistor]"}
      - {when: capacitor, given: "C[capacitor]", use: "OBS[capacitor]"}
      - {when: battery, given: "C[battery]", use: "OBS[battery]"}
      - {when: transistor, given: "C[transistor]", use: "OBS[transistor]"}
  OBS[turn]:  # the direction in which the pen turned
    states: 2
    switch: MUX
    cases:
      - {when: "*wire", given: "C[wire]", use: "turn[wire]"}
      - {when: resistor, given: "C[resistor]", use: "turn[resistor]"}
      - {when: capacitor, given: "C[capacitor]", use: "turn[capacitor]"}
      - {when: battery, given: "C[battery]", use: "turn[battery]"}
      - {when: transistor, given: "C[transistor]", use: "turn[transistor]"}

distributions:
  mux_prior: {mask: [1, 1, 1, 1, 1, 0], prior: 0.5}
  mux_after_end:  # begin any object at the same depth, or resume the suspended one
    prior: 0.5
    mask:
      transistor/wire: [0, 0, 0, 0, 1, 1]
      "*":             [1, 1, 1, 1, 1, 0]
  mux_unfinished:  # continue the object, or suspend a transistor for a wire
    prior: 0.5
    mask:
      wire:            [1, 0, 0, 0, 0, 0]
      resistor:        [0, 1, 0, 0, 0, 0]
      capacitor:       [0, 0, 1, 0, 0, 0]
      battery:         [0, 0, 0, 1, 0, 0]
      transistor:      [0, 0, 0, 0, 1, 1]
      transistor/wire: [0, 0, 0, 0, 0, 1]
  reset: {table: {0: 1}}

  # An alias repeats a definition. Each name still has parameters of its own.
  transition[wire]: &transition {mask: {"*": [0, 1, 1, 1, 1, 1, 1]}, prior: 0.5}
  transition[resistor]: *transition
  transition[capacitor]: *transition
  transition[battery]: *transition
  transition[transistor]: *transition
  end[wire]: &end {table: uniform, prior: 0.5}
  end[resistor]: *end
  end[capacitor]: *end
  end[battery]: *end
  end[transistor]: *end
  OBS[wire]: &mixture
    emission: {family: gaussian, features: 4, components: 3, variance_floor: 0.01, prior: 0.5}
  OBS[resistor]: *mixture
  OBS[capacitor]: *mixture
  OBS[battery]: *mixture
  OBS[transistor]: *mixture
  turn[wire]: &turn {table: uniform, prior: 0.5}
  turn[resistor]: *turn
  turn[capacitor]: *turn
  turn[battery]: *turn
  turn[transistor]: *turn
