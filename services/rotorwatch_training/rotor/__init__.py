"""The rotor discriminator: virtual samples, IACWGAN-GP and its two training stages."""
