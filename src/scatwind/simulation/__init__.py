"""Swaths with a known truth: orbits, weather, the σ0 that they give, and scenes to train on."""
