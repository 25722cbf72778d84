"""Stage 5: the rows of each kind of input are checked."""
