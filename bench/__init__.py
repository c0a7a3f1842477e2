"""Races against other libraries. Run them with `./dev bench`."""
