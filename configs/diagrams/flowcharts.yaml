# Flowcharts. Arrows join the symbols, which have no terminals.
name: flowcharts
arrows: [arrow]
text: [text]
symbols:
  terminator: {exits: [0, 1], keywords: [start, begin, end, stop]}
  process: {exits: [1, 1]}
  data: {exits: [0, 1], keywords: [input, output, read, write, print]}
  decision: {exits: [2, 9], branches: [yes, no, 'true', 'false']}
  connection: {exits: [0, 1]}
