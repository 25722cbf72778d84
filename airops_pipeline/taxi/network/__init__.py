"""MT-DSTGAN and its training. Of other libraries, this package imports only torch and NumPy."""
