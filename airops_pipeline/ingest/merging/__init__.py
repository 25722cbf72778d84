"""Stage 6: the rows of all deliveries become one table, in which each thing stands once."""
