"""What a report says, as plain text. Each format escapes it in its own way."""
