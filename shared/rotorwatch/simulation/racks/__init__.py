"""A simulated machine played over each live protocol, for trying an edge without a plant.

Each module holds a `Player`. They serve on loopback only.
"""
