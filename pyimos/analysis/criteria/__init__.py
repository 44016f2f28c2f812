"""The seven criteria of Georgeon and Sakellariou (2012), measured from traces."""
