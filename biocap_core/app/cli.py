"""The `biocap` command.

Each command imports what it needs when it runs, so that `biocap --help` answers at once.
"""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import biocap_core
from biocap_core.app.options.commands import (
    CAPACITY,
    EVALUATION,
    FUSION,
    QUESTIONS,
    ApplyOptions,
    Question,
)
from biocap_core.app.options.field import Options, flag_of
from biocap_core.errors import InputError

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
# A whole number may be typed as 1e6.
_TYPES = {"N": lambda text: int(text) if str(text).isdecimal() else float(text), "X": float}
_PATH = click.Path(path_type=Path)


def _flags(options: type[Options]) -> Decorator:
    """Give a command a flag for each option that the class ``options`` declares."""

    def check(context: click.Context, flag: click.Parameter, value: object) -> object:
        try:
            return options.declared()[str(flag.name)].checked(flag.opts[0], value)
        except InputError as error:
            raise click.UsageError(str(error)) from None

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for name, option in reversed(options.declared().items()):
            remark = "repeatable" if option.repeatable else option.default_text
            flag, is_flag = flag_of(name), not option.metavar
            # A flag that is neither on nor off by default can be turned either way.
            has_two_ways = is_flag and option.default is None
            command = click.option(
                f"{flag}/--no-{flag[2:]}" if has_two_ways else flag,
                # click 8.2.0 never turns on a flag that has a type.
                type=None if is_flag else _TYPES.get(option.metavar, str),
                is_flag=is_flag,
                multiple=option.repeatable,
                default=() if option.repeatable else option.default,
                callback=check,
                metavar=option.metavar or None,
                help=f"{option.help}  [{remark}]" if remark else option.help,
            )(command)
        return command

    return decorate


def _out(question: Question) -> Decorator:
    help_text = f"The folder for the results.  [{question.out}]"
    return click.option("--out", type=_PATH, default=question.out, metavar="DIR", help=help_text)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="biocap")
def cli() -> None:
    """How many people can this data tell apart? How good is a matcher? Is fusing worth it?"""


@cli.command()
@click.argument("inputs", nargs=-1, metavar="[PATH]...")
@_out(CAPACITY)
@_flags(CAPACITY.options)
def capacity(inputs: tuple[str, ...], out: Path, **options: Any) -> None:
    """Report how many people a data set can tell apart.

    PATH, or NAME=PATH, is a folder of aligned images, a manifest, or embeddings. Several are
    compared. With none, a simulated demo runs.
    """
    _report(CAPACITY, inputs, out, options)


@cli.command()
@click.argument("inputs", nargs=-1, metavar="[FILE]...")
@_out(EVALUATION)
@_flags(EVALUATION.options)
def evaluate(inputs: tuple[str, ...], out: Path, **options: Any) -> None:
    """Report how good each matcher is, and which is better.

    FILE, or NAME=PATH, holds a matcher's scores, candidate lists or 1:1 trials. With --samples, it
    holds images or embeddings. One is enough. With none, a simulated demo runs.
    """
    _report(EVALUATION, inputs, out, options)


@cli.command()
@click.argument("inputs", nargs=-1, metavar="[FILE]...")
@_out(FUSION)
@_flags(FUSION.options)
def fuse(inputs: tuple[str, ...], out: Path, **options: Any) -> None:
    """Report whether to combine matchers, and how.

    FILE, or NAME=PATH, holds a matcher's scores or candidate lists. With --samples, it holds
    images or embeddings. With none, a simulated demo runs.
    """
    _report(FUSION, inputs, out, options)


def _report(question: Question, inputs: tuple[str, ...], out: Path, options: dict) -> None:
    from biocap_core.io.results_folder import (
        NOTEBOOK_FILE,
        check_results_folder,
        write_results,
    )

    also = [NOTEBOOK_FILE, *question.files(options)]
    out = check_results_folder(out, is_demo=not inputs, also=also)
    from biocap_core.app.report.painter import painting

    with painting():
        report = getattr(biocap_core, question.function)(inputs or None, **options)
        click.echo("Writing the report...", err=True)
        from biocap_core.app.notebooks.reports import notebook_that_repeats, notebook_with_outputs

    notebook = notebook_with_outputs(question.function, report.title, report.pieces)
    notebook_file = notebook_that_repeats(notebook, report.parameters | {"out": out})
    write_results(out, report.files(out) | {NOTEBOOK_FILE: notebook_file})
    paragraphs = ["\n" + report.answer, *report.below_answer, f"Report: {out / 'report.html'}"]
    click.echo("\n\n".join(paragraphs))


@cli.command()
@click.argument("model", type=_PATH)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--out", type=_PATH, required=True, metavar="CSV", help="The file for the lists.")
@_flags(ApplyOptions)
def apply(model: Path, files: tuple[str, ...], out: Path, **options: Any) -> None:
    """Write candidate lists for new probes, or decide new 1:1 trials.

    MODEL is a model from `biocap evaluate` or `biocap fuse`. Each FILE is matched to a matcher by
    its stem, or by NAME=PATH. After --samples, the files may be images or embeddings.
    """
    from biocap_core.app.apply import apply_to_files
    from biocap_core.parallel import show_progress

    with show_progress():
        click.echo("\n".join(apply_to_files(model, files, out, ApplyOptions(**options))))


@cli.command()
@click.argument("notebook")
@click.argument("grid", type=_PATH)
@click.option("--out", type=_PATH, required=True, metavar="DIR")
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Runs at once.  [one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask cluster.")
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    default=20,
    metavar="SECONDS",
    help="How long the cluster may be without a worker.  [20]",
)
def sweep(notebook: str, grid: Path, out: Path, **options: Any) -> None:
    """Run a notebook over a grid of parameters.

    NOTEBOOK is a path, or capacity_report, evaluation_report or fusion_report. GRID is a YAML
    file that lists the values of each parameter.
    """
    from biocap_core.app.notebooks.reports import report_notebook
    from biocap_core.app.sweep import sweep as run_sweep
    from biocap_core.parallel import show_progress

    path = report_notebook(notebook) if notebook in QUESTIONS else Path(notebook)
    with show_progress():
        result = run_sweep(path, grid, out, **options)
    click.echo(result.table.to_string(index=False))
    click.echo(f"\nTable and plot: {out}\nPage: {out / 'sweep.html'}")
    if result.failed:
        raise click.ClickException(f"{result.failed} of {len(result.table)} runs failed")


@cli.command()
@click.option("--check", is_flag=True, help="Fail if a real-data chapter's record is stale.")
@click.option("--record", is_flag=True, help="Store the real-data chapters' new outputs.")
def book(check: bool, record: bool) -> None:
    """Execute the notebooks and build the book, in a checkout."""
    from biocap_core.app.book import build_book

    click.echo(f"Book: {build_book(Path(), check=check, record=record, log=click.echo)}")


@cli.command()
def fetch() -> None:
    """Download ORL and BSSR1, for the real-data chapters.

    They go into the folder BIOCAP_DATA or, if that is not set, your cache. No other command uses
    the internet.
    """
    from biocap_core.app.public_data import fetch as fetch_public

    for name, folder in fetch_public().items():
        click.echo(f"{name}: {folder}")


def main() -> None:
    """Run the command, and turn what goes wrong into one line and a non-zero exit status."""
    # Arrow's allocator would reserve a gigabyte at once, which counts against a cap on memory.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
    # Imports and figures make many small objects that live on, and each collection visits them all.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Redirected output on Windows has a code page, which a user's names may lie outside.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.getLogger("biocap").addHandler(logging.StreamHandler())
    logging.getLogger("biocap").setLevel(logging.INFO)
    try:
        # biocap expands wildcards in its inputs. On Windows, click would expand --exclude too.
        sys.exit(cli.main(standalone_mode=False, windows_expand_args=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        message, status = "interrupted; earlier results are untouched", 130
    except click.ClickException as error:
        message, status = error.format_message(), error.exit_code
    except (InputError, ChildProcessError) as error:
        message, status = str(error), 1
    except MemoryError:
        message, status = "there is not enough memory for this input", 1
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    click.echo(f"biocap: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
