"""Telling webhooks, mail and chat of the changes, at least once and in order."""
