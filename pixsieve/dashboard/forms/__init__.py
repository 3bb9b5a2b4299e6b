"""What all forms share: each is carried out once, confirmed if it works, and brought back if it does not."""
