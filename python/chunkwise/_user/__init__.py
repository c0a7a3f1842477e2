"""Users' own functions."""
