"""A run as one HTML page that needs no server. Its scripts and styles are in templates/html."""
