"""The lake's contract: its records, manifest and splits, and the one path from events to encoded windows."""
