"""One module for each command. `cli/main.py` registers the function that has the same name as its module."""
