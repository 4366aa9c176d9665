"""The services and the command line: thin loops around the `taxostream` library."""
