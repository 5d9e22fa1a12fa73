"""Trains the bearing model: simulation, WGAN-GN and the stacked autoencoder."""
