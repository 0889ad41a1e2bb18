"""The static pages of an output tree: the index, the months and the storms. They hold no script."""
