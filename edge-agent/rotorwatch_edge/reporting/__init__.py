"""From smoothed readings to the few messages that leave the edge."""
