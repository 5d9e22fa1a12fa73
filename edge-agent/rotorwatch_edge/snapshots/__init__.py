"""Sharing waveforms with the cloud, for an edge that opts in."""
