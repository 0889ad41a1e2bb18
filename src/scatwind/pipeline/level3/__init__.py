"""Level 2 to Level 3: inputs → tracks → samples → visits → the latest, or the mean → Datasets and files."""
