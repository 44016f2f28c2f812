"""Studies of Georgeon and Sakellariou (2012)."""
