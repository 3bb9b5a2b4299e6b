"""What things are called: canonical URLs, local paths, bucket keys, sources and shared hosts."""
