"""From swaths to Level 2: inversion and the choice of a wind, for a Dataset or for many files."""
