"""The `biocap` command. It checks options and calls papermill; the notebooks do the work.

Each command imports what it needs when it runs, so that `biocap --help` answers at once.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from biocap_core.errors import InputError
from biocap_core.io.limits import DEFAULT_LIMITS

_COUNT = click.IntRange(min=1)
_FRACTION = click.FloatRange(0, 1)
_PATH = click.Path(path_type=Path)


def _limit(name: str, what: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    default = getattr(DEFAULT_LIMITS, f"max_{name}")
    return click.option(
        f"--max-{name}", type=_COUNT, metavar="N", help=f"Limit on {what} [{default:,}]."
    )


_seed = click.option("--seed", type=click.IntRange(min=0), help="Seed of every random draw [0].")
_encoding = click.option("--encoding", metavar="NAME", help="Text encoding [detected].")
_gallery_size = click.option(
    "--gallery-size", type=_COUNT, metavar="N", help="People searched, for candidate lists."
)
_target_rank1 = click.option(
    "--target-rank1", type=_FRACTION, help="Rank-1 for which to find the largest gallery [0.95]."
)
_max_cells = _limit("cells", "the values in one input")
_max_bytes = _limit("bytes", "a file's decompressed size")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="biocap")
def cli() -> None:
    """How many people can this data tell apart? Is it worth combining these matchers?"""


@cli.command()
@click.argument("data", nargs=-1, metavar="[PATH]...")
@click.option("--out", type=_PATH, default="results/capacity", show_default=True, metavar="DIR")
@click.option("--resolution", metavar="HxW", help="Resize images to this height and width.")
@click.option("--components", type=_COUNT, metavar="N", help="Components for the paper's figures.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out these files; repeatable.")
@click.option("--pattern", help="Where the person is in a flat folder's file names.")
@click.option("--label-column", metavar="NAME", help="The column that names the person.")
@_target_rank1
@_encoding
@_seed
@_max_cells
@_limit("pixels", "the pixels in one image")
@_max_bytes
def capacity(out: Path, **options: Any) -> None:
    """Report how many people a data set can tell apart.

    PATH, or NAME=PATH, is a folder of aligned images, a manifest, or embeddings. Several are
    compared. With none, a simulated demo runs.
    """
    _report("capacity_report", options, out)


@cli.command()
@click.argument("scores", nargs=-1, metavar="[FILE]...")
@click.option("--out", type=_PATH, default="results/fusion", show_default=True, metavar="DIR")
@click.option("--truth", metavar="FILE", help="Each probe's mate [the same ID].")
@click.option("--distance", multiple=True, metavar="NAME", help="Lower is better; repeatable.")
@_gallery_size
@click.option("--margin", type=_FRACTION, help="Smallest rank-1 gain worth fusing for [0.02].")
@click.option("--target-hit-rate", type=_FRACTION, help="Hit rate to size a list for [0.95].")
@_target_rank1
@click.option("--consensus", is_flag=True, default=None, help="Add the paper's consensus rules.")
@_encoding
@_seed
@_max_cells
@_max_bytes
def fuse(out: Path, **options: Any) -> None:
    """Report whether to combine matchers, and how.

    FILE, or NAME=PATH, holds a matcher's scores or candidate lists. One matcher alone is
    evaluated. With none, a simulated demo runs.
    """
    _report("fusion_report", options, out)


def _report(name: str, options: dict[str, Any], out: Path) -> None:
    click.echo("Starting the notebook...", err=True)
    from biocap_core.run.reports import report_notebook, run_report

    # What the user left out takes its default from the notebook's parameters cell.
    parameters = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in options.items()
        if value not in (None, ())
    }
    results = run_report(report_notebook(name), parameters, out, echo=True)
    click.echo("\n" + "\n\n".join(results["answer"]) + f"\n\nReport: {out / 'report.html'}")


@cli.command()
@click.argument("model", type=_PATH)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--out", type=_PATH, required=True, metavar="CSV")
@click.option("--top", type=_COUNT, default=20, show_default=True, help="Candidates a probe.")
@_gallery_size
@_encoding
@_max_cells
@_max_bytes
def apply(model: Path, files: tuple[str, ...], out: Path, top: int, **reading: Any) -> None:
    """Write candidate lists for new probes.

    MODEL is the model.json from `biocap fuse`. Each FILE is matched to a matcher by its stem, or
    by NAME=PATH.
    """
    from biocap_core.parallel import show_progress
    from biocap_core.run.apply import apply_to_files

    with show_progress():
        click.echo("\n".join(apply_to_files(model, files, out, top, **reading)))


@cli.command()
@click.argument("notebook")
@click.argument("grid", type=_PATH)
@click.option("--out", type=_PATH, required=True, metavar="DIR")
@click.option("--jobs", type=_COUNT, metavar="N", help="Runs at once [one a core].")
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask cluster.")
def sweep(notebook: str, grid: Path, out: Path, jobs: int | None, scheduler: str | None) -> None:
    """Run a notebook over a grid of parameters.

    NOTEBOOK is a path, or capacity_report or fusion_report. GRID is a YAML file that lists the
    values of each parameter.
    """
    from biocap_core.parallel import show_progress
    from biocap_core.run.reports import REPORTS, report_notebook
    from biocap_core.run.sweep import sweep as run_sweep

    path = report_notebook(notebook) if notebook in REPORTS else Path(notebook)
    with show_progress():
        result = run_sweep(path, grid, out, jobs=jobs, scheduler=scheduler)
    click.echo(result.table.to_string(index=False))
    click.echo(f"\nTable and plot: {out}")
    if result.failed:
        raise click.ClickException(f"{result.failed} of {len(result.table)} runs failed")


@cli.command()
@click.option("--check", is_flag=True, help="Fail if a real-data chapter's record is stale.")
@click.option("--record", is_flag=True, help="Store the real-data chapters' new outputs.")
def book(check: bool, record: bool) -> None:
    """Execute the notebooks and build the book, in a checkout."""
    from biocap_core.run.book import build_book

    click.echo(f"Book: {build_book(Path(), check=check, record=record, log=click.echo)}")


@cli.command()
def fetch() -> None:
    """Download ORL and BSSR1, for the real-data chapters.

    They go into the folder BIOCAP_DATA or, if that is not set, your cache. No other command uses
    the internet.
    """
    from biocap_core.io.public import fetch as fetch_public

    for name, folder in fetch_public().items():
        click.echo(f"{name}: {folder}")


def main() -> None:
    """Run the command, and turn what goes wrong into one line and a non-zero exit status."""
    # Redirected output on Windows has a code page, which a user's names may lie outside.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(cli.main(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        message, status = "interrupted; earlier results are untouched", 130
    except click.ClickException as error:
        message, status = error.format_message(), error.exit_code
    except (InputError, ChildProcessError) as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    click.echo(f"biocap: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
