"""Studies of Choe, Yang and Eng (2007)."""
