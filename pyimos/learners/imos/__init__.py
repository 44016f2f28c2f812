"""IMOS, the intrinsically motivated schema mechanism (Georgeon and Sakellariou 2012)."""
