"""From scores to a verdict on each source: the policy, the evidence, and judging."""
