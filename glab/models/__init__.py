"""Published models: a reader for each format, one form that they all give, one table of layers."""
