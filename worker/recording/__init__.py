"""Writing what a batch found, in one transaction that its lease fences."""
