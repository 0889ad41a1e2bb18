"""Level 2 to Level 3: inputs → tracks → samples on a mesh → the latest, or the mean → Datasets and files."""
