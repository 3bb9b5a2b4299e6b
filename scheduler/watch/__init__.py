"""Watching logs: counting the hosts that people visit, and crawling the new ones. See docs/watching.md."""
