"""All that knows of xarray. Importing this package does not import xarray."""
