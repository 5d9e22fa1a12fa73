"""Where the shaft sits: its thrust position, and its journals' in their bearings."""
