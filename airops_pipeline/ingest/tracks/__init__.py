"""Stage 6, for tracks: reports are put to their aircraft, and cleaned."""

from datetime import timedelta

# How much of its neighbours a day is cleaned with. Both days then see the same evidence about an
# aircraft that crosses midnight, and give it the same name.
MARGIN = timedelta(hours=2)
