"""The two ways to run batches: local processes, and Celery workers."""
