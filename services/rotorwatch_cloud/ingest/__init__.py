"""From the broker into the database: validate, store once, mark work, then send receipts."""
