"""The exceptions that sketchpgm raises for invalid input."""


class SketchpgmError(Exception):
    """Base class of user-correctable errors. The message names the file, location and cause."""


class InkError(SketchpgmError, ValueError):
    """Ink is invalid, or cannot be read or written."""


class ConfigError(SketchpgmError, ValueError):
    """A config or experiment file is invalid."""


class ModelError(SketchpgmError, ValueError):
    """A model is corrupt, untrained, or stored in a newer format."""


class NetworkError(SketchpgmError, ValueError):
    """A network declaration is invalid, or the evidence does not match it."""


class EngineError(SketchpgmError, ValueError):
    """An inference engine is unknown, is not installed, or does not support the request."""


class DiagramError(SketchpgmError, ValueError):
    """A diagram cannot be exported, evaluated or simulated as requested."""


class DiagramWarning(UserWarning):
    """A diagram was exported, evaluated or simulated although it has a `Problem`."""


class LimitError(SketchpgmError, ValueError):
    """Input exceeds a documented limit."""


class NoInkError(InkError):
    """A file or directory contains no pen strokes."""
