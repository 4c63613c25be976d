# The full recogniser for flowcharts.
classes: [arrow, connection, data, decision, process, terminator, text]
connectors: [wire]  # flowcharts have no wires: each arrow is a symbol
