"""A crawl's course: where it starts, what it fetches next, when it stops, and what its sample is worth."""
