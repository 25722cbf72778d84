"""A seeded simulator that fills a home with ordinary inbox files. None of it is real."""
