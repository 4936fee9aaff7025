"""The views, and the SQL that they share with the questions."""
