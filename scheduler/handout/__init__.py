"""Handing items out to worker processes in leased batches, politely."""
