"""The array type, and the functions that make arrays and compute on them."""
