"""The command line, papermill runs, sweeps and the book build."""
