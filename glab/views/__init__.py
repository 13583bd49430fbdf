"""What each widget shows, as data. Nothing here needs matplotlib or ipywidgets."""
