"""Carries the database from one run of the workflow to the next.

A *state* is a backup of the database, kept as a file of a draft release. A *history* is a sequence of states, each made
from the one before it. Starting over begins a new history.

- `steps` decides what a run restores and stores, and `transfer` moves a state to or from this machine.
- `release` reads and writes the files, `names` orders them, and `rest` calls GitHub.
- `signs` looks at earlier runs, to tell a lost history from a first run.
- `artifacts` migrates the states that earlier versions of the workflow saved as artifacts.
"""
