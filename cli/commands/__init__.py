"""One module for each command. Heavy imports stay inside the command, so that --help is instant."""
