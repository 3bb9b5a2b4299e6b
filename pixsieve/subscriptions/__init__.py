"""Fetching and reading subscribed lists. reports.blocklist.subscriptions keeps them."""
