"""From verdicts and people's rulings to the lists that filters load."""
