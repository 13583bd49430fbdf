"""The static site: the manual, the executed course, the gallery and an API reference."""
