"""Watching buckets and folders for files that are new, changed or gone."""
