"""What keeps a store current and small: rechecks and pruning."""
