"""Skin images told from undecoded bytes, after Shupo, Kapralos and Vargas Martin (2007)."""
