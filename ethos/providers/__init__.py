"""The model APIs, behind one request and one reply type."""
