"""One module per output format."""

# What follows a region's id wherever one is listed. A descriptor and a measured region both have these.
PLACE_FIELDS = ("file", "line", "end_line", "function", "construct", "name", "group")
