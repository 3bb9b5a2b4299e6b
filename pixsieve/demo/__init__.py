"""A self-contained run: made-up sites on loopback, scanned through the real path."""
