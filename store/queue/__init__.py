"""The work queue: jobs, items, hosts, batches and processes. Only this package writes their tables."""
