"""The lasting, ordered record of what has changed, and what people are told of it."""
