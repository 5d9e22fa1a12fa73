"""Health: a machine's grade, index, trend, time to the next limit and what to do."""
