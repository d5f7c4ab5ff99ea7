"""One module for each kind of change. Its `find(construct, profile)` yields those that may help there."""
