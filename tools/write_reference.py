"""Write the parts of the notebooks and the manual that follow from the code: `make reference`.

A test fails if any of them is out of date.
"""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections import defaultdict
from functools import partial
from pathlib import Path

import nbformat

import biocap_core
from biocap_core.app.options.commands import (
    FUSION,
    QUESTIONS,
    ApplyOptions,
    CapacityOptions,
    EvaluationOptions,
    FusionOptions,
    Question,
    ReportOptions,
)
from biocap_core.app.options.field import Options, flag_of, own_options
from biocap_core.app.options.inputs import (
    EncodingOptions,
    FileOptions,
    PeopleOptions,
    SampleFileOptions,
    ScoreFileOptions,
    ScoreOptions,
    TruthOptions,
)
from biocap_core.app.protocol.checks import CHECKS
from biocap_core.fusion.methods import METHODS
from biocap_core.fusion.rules import Rule, SingleMatcher

ROOT = Path(__file__).parents[1]


def parameters_cell(question: Question) -> str:
    """A report notebook's parameters, each below its help."""
    entries: list[tuple[str, object, str]] = [
        (question.inputs, None, f"{question.inputs_help} None runs the demo."),
        ("out", question.out, "The folder for the results."),
    ]
    for name, option in question.options.declared().items():
        several = " One, or a list." if option.repeatable else ""
        entries.append((name, option.default, option.sentences + several))
    comment = partial(textwrap.fill, width=100, initial_indent="# ", subsequent_indent="# ")
    lines = (f"{comment(about)}\n{name} = {default!r}" for name, default, about in entries)
    return "\n".join(re.sub(r"= '(.*)'$", r'= "\1"', line) for line in lines)


def options_table(*classes: type[Options]) -> str:
    """The manual's table of the options that these classes declare, with who takes each."""
    commands = {question.command: question.options for question in QUESTIONS.values()}
    commands["apply"] = ApplyOptions
    rows = ["| option | of | meaning | default |", "|---|---|---|---|"]
    shared_with_reports = FUSION.options.declared()
    for options in classes:
        for name, option in own_options(options).items():
            if options is ApplyOptions and name in shared_with_reports:
                continue
            takers = [command for command in commands if name in commands[command].declared()]
            meaning = re.sub(r'"(\S+)"', r'`"\1"`', option.help)
            meaning += " Repeatable." if option.repeatable else ""
            in_apply = ApplyOptions.declared().get(name, option)
            if in_apply.help != option.help:
                meaning += f" In `apply`: {in_apply.help[0].lower()}{in_apply.help[1:]}"
            flag = f"{flag_of(name)} {option.metavar}".strip()
            of = "all" if takers == list(commands) else ", ".join(takers)
            rows.append(f"| `{flag}` | {of} | {meaning} | {option.default_text} |")
    return "\n".join(rows)


def methods_table() -> str:
    """Each fusion rule, by the first line of its docstring."""
    rules: list[type[Rule]] = [*METHODS.values(), SingleMatcher]
    rows = [
        f"| `{rule.method}` | {inspect.cleandoc(rule.__doc__ or '').splitlines()[0]} |"
        for rule in rules
    ]
    return "\n".join(["| method | rule |", "|---|---|", *rows])


def checks_table() -> str:
    """What each check sees, and its way out."""
    rows = [f"| `{name}` | {check.sees} | {check.settles} |" for name, check in CHECKS.items()]
    return "\n".join(["| check | biocap sees | way out |", "|---|---|---|", *rows])


def chapter_imports() -> dict[str, set[str]]:
    """The names that the notebooks import from each submodule, or use of a module they import."""
    names: dict[str, set[str]] = defaultdict(set)
    for path in ROOT.glob("notebooks/*.ipynb"):
        cells = nbformat.read(path, as_version=4).cells
        code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("biocap_core."):
                for alias in node.names:
                    full_name = f"{node.module}.{alias.name}"
                    if inspect.ismodule(pkgutil.resolve_name(full_name)):
                        names[full_name] |= set(re.findall(rf"\b{alias.name}\.(\w+)\(", code))
                    else:
                        names[str(node.module)].add(alias.name)
    return names


def autodoc(full_names: list[str]) -> str:
    """The directives that make Sphinx show these names with their docstrings."""
    lines = []
    for full_name in full_names:
        value = pkgutil.resolve_name(full_name)
        if inspect.isclass(value) and issubclass(value, Exception):
            lines.append(f".. autoexception:: {full_name}")
        elif inspect.isclass(value):
            lines.append(f".. autoclass:: {full_name}\n   :members:\n   :inherited-members:")
        elif callable(value):
            lines.append(f".. autofunction:: {full_name}")
        else:
            lines.append(f".. autodata:: {full_name}\n   :no-value:")
    return "\n".join(["```{eval-rst}", *lines, "```"])


def public_names() -> str:
    """Every promised name: the reports first, then the rest by the alphabet."""
    names = sorted(dir(biocap_core), key=lambda n: ("report" not in n.lower(), n.lower()))
    return autodoc([f"biocap_core.{name}" for name in names])


def chapter_names() -> str:
    """What the chapters import, under a heading for each package."""
    by_package: dict[str, list[str]] = defaultdict(list)
    for module, names in sorted(chapter_imports().items()):
        by_package[module.split(".")[1]] += [f"{module}.{name}" for name in sorted(names)]
    return "\n\n".join(f"### `{name}`\n\n{autodoc(full)}" for name, full in by_package.items())


def reference_files() -> dict[Path, str]:
    """What each file should hold."""
    parts = {
        "commands.md": {
            "measuring": options_table(
                ReportOptions, CapacityOptions, EvaluationOptions, FusionOptions, ApplyOptions
            ),
            "any input": options_table(FileOptions, PeopleOptions, TruthOptions),
            "scores": options_table(ScoreOptions, ScoreFileOptions),
            "samples": options_table(EncodingOptions, SampleFileOptions),
        },
        "formats.md": {"checks": checks_table()},
        "results.md": {"methods": methods_table()},
        "api.md": {"public names": public_names(), "chapters' names": chapter_names()},
    }
    files = {}
    for name, generated in parts.items():
        text = (path := ROOT / "book" / name).read_text(encoding="utf-8")
        for label, part in generated.items():
            before, opening, rest = text.partition(f"<!-- make reference: {label} -->\n")
            text = f"{before}{opening}\n{part}\n\n{rest[rest.index('<!-- end -->') :]}"
        files[path] = text
    for name, question in QUESTIONS.items():
        notebook = nbformat.read(path := ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
        (cell,) = (c for c in notebook.cells if "parameters" in c.metadata.get("tags", []))
        cell.source = parameters_cell(question)
        files[path] = nbformat.writes(notebook) + "\n"
    return files


if __name__ == "__main__":
    for file, contents in reference_files().items():
        file.write_text(contents, encoding="utf-8", newline="\n")
