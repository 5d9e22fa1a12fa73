"""REST under /api/v1, and the live stream."""
