"""Made-up sites of known truth, in which a face stands in for an adult image, and the verdicts they get."""
