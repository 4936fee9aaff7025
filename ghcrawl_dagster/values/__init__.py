"""Immutable records that the other packages pass to each other, and rules on them that need no I/O."""
