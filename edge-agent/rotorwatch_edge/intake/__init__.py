"""Where the sources' threads hand over captures and the rack's values."""
