"""`improve`: remedies that are fitted on some subjects and measured on the others."""
