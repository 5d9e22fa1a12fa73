"""What analysts look at for themselves: waveforms that edges share, and starts and stops."""
