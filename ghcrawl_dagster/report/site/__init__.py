"""The static site. `build.py` writes it, and `docs/site.md` describes its files."""
