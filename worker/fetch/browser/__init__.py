"""Reading a page in Chromium, which has no network of its own: our fetcher answers every request."""
