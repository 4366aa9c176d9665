"""`python -m taxostream_services` is the `taxostream` command."""

from taxostream_services.cli import main

main()
