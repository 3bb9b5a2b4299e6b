"""Small tables that sum up the large ones, so that no page has to read those."""
