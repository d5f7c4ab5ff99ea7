"""What a stretch of a program reads and writes, which the conditions of a change ask about."""
