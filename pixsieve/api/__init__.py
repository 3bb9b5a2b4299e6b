"""The HTTP API, its feeds, and the server that carries them and the dashboard."""
