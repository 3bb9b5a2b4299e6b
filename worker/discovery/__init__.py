"""Finding images and further pages in what a site serves."""
