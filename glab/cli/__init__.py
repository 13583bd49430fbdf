"""The commands behind `python -m glab`."""
