"""From per-primitive evidence to objects: the sketch DBN, over classes or over candidates."""
