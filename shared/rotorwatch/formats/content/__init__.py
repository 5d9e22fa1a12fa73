"""What a file holds beside its samples, in any format: names, units, numbers, dates and times."""
