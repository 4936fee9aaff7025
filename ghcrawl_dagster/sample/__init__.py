"""Draws a uniform sample of a population, without reading all of it.

The repositories are thought of as standing in one line, in the order of their creation, and each has a numbered ticket.

1. `frame.py` counts the population in slices of creation time, and shuffles the tickets by the seed.
2. `positions.py` finds the repository at a ticket's position in its slice. `crowds.py` does so within one second.
3. `facts.py` reads what the filter needs to know of it.
4. `sampler.py` draws tickets until enough repositories pass, and yields the batches that store them.
"""
