"""The daily schedule and the sensor, and the rule by which they start a run."""
