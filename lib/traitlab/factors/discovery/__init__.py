"""How many traits the answers hold, and which."""
