"""Files that hold several pictures: video, PDF and SVG. Each is turned into stills, and judged as one."""
