"""Fetching from the web: safely, politely and within limits."""
