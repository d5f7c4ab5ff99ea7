"""Source files on disk: walking a tree, mirroring it, comparing two, and locating those of a run."""
