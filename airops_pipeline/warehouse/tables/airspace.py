"""Tables of the sectors and their traffic."""
