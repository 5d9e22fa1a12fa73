"""History: readings and reports of more than some hours ago, packed into blocks of a few bytes a value."""
