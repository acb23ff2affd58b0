"""`python -m biocap_core` is the `biocap` command, for when that is not on PATH."""

from biocap_core.run.cli import main

if __name__ == "__main__":
    main()
