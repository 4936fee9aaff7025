"""The watch list, details and past stars. It yields batches, and commits none."""
