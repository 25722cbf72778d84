"""MT-DSTGAN and its training loop. This package imports only torch and NumPy."""
