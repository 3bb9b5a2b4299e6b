"""What reports and pages show. Nothing here writes."""
