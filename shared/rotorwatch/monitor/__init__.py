"""The one diagnosis path, from captures to readings."""
