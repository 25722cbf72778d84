"""Files in the inbox become checked rows."""
