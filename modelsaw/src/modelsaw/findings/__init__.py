"""What a record shows: its secrets, where a value was seen, and mistakes."""
