"""What runs inside a measured Python program. It imports little, and nothing from outside the standard library."""
