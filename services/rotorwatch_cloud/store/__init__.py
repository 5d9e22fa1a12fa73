"""The database: tables, migrations, transactions and the work that passes through it."""
