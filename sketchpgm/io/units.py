"""The units of length and time that ink files use."""

MILLIMETRES_PER_UNIT = {
    "m": 1000.0,
    "cm": 10.0,
    "mm": 1.0,
    "himetric": 0.01,
    **dict.fromkeys(["in", "inch", "inches"], 25.4),
    "pt": 25.4 / 72,
    "pc": 25.4 / 6,
}
MILLISECONDS_PER_UNIT = {
    **dict.fromkeys(["min", "minutes"], 60_000.0),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1000.0),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisecond", "milliseconds"], 1.0),
    **dict.fromkeys(["us", "\u03bcs", "usec", "micros", "microseconds"], 1e-3),
    **dict.fromkeys(["ns", "nsec", "nanos", "nanoseconds"], 1e-6),
}
