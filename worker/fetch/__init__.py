"""Getting an item's bytes from the web, a bucket or a file."""
