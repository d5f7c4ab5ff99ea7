"""What must hold for a change to keep the program's meaning. Each function yields what it could not prove."""
