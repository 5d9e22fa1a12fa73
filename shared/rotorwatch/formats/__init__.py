"""Recordings in any format, as captures. `reading` is the way in."""
