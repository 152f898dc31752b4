"""`hetev.extract`: from notes to AMI cases."""
