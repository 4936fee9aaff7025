"""The part of a sync that keeps a copy of each watched repository's issues, pull requests, comments and reviews.

Issues and pull requests are called *items*. The comments, reviews and review comments of an item are its *children*.

Start at `copier`, which runs the steps in order: `probing`, `planning`, `full_read` or `changes`, `reconcile` and
`outcome`. The steps work on an `item_list`, and use `reading` to turn items into rows. The sync's runner enters through
`reader`. Nothing here commits: the rows leave in batches. `docs/activity.md` describes what users can rely on.
"""
