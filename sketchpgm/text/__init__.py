"""Reading handwriting, and parsing names and values."""
