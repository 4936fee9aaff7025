"""Sends asks to GitHub: packing, pacing, retries and paging. It knows no kind of object."""
