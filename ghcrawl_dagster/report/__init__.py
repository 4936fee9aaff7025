"""Turns stored data into exports, charts, the HTML report and summaries."""
