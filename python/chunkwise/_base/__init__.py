"""What all other parts use, and which knows nothing of arrays: arguments, dtypes and options."""
