"""The values and rules that describe how star counts change."""
