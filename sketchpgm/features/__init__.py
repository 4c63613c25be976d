"""Feature extractors for primitives, pairs of primitives and candidate symbols."""
