"""What every service runs on: transactions, the bus, the work table and the loops."""
