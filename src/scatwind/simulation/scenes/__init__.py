"""Simulated passes on which the de-aliasing network is trained and the methods are compared.

They are far more varied than `simulate` needs to be, since a network learns whatever a simulation has in
common, true or not. Each pass has its own weather, forecast error, model-function error and kind of noise.
"""
