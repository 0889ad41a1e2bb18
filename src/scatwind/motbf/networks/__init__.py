"""Hybrid Bayesian networks: their variables and laws, how they are learnt, and how they answer queries."""
