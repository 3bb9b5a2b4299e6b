"""From what the user names to a job with items."""
