"""Trains the bearing model: simulation, WGAN-GN and the stacked autoencoder.

Where the paper is unclear: the first term of Eq. 13 is taken over real samples, and "200, 100 and 4 neurons"
is two hidden layers and the softmax. Generators work on standardised samples, and are held to their range.
"""
