"""The schema of machines, shafts, points, bearings and limits."""
