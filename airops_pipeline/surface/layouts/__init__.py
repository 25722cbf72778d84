"""Airport layouts, from X-Plane or OpenStreetMap files to links between junctions."""
