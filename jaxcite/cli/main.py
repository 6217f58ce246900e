"""The `jaxcite` command. Only a command that needs JAX imports it, so that `--help` and `info` are instant."""

import gc
import io
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from jaxcite.cli import classifying_commands, reading_commands
from jaxcite.cli.own_code import classes_among
from jaxcite.errors import InputError

TRAINING_COMMANDS = {
    "run": "Train one model from many seeds.",
    "compare": "Train several models on the same seeds and splits, and test their differences.",
    "tune": "Search a model's settings on validation nodes, then score the winner once on fresh seeds.",
}


def build_app(arguments: Sequence[str]) -> App:
    """The commands, of which the one that `arguments` call gets its flags."""
    app = App(
        name="jaxcite",
        help="Classify the nodes of citation networks from a few labels, a hundred seeds at a time.",
        help_format="plaintext",
        result_action="return_value",
    )
    app.command(reading_commands.info, sort_key=0)
    for place, (name, summary) in enumerate(TRAINING_COMMANDS.items(), 1):
        if name in arguments[:2]:  # Either `run --help` or `--help run`.
            from jaxcite.cli.training_commands import with_flags

            app.command(with_flags(name, classes_among(arguments)), name=name, help=summary, sort_key=place)
        else:
            app.command(App(name=name, help=summary, sort_key=place))
    app.command(classifying_commands.classify, sort_key=0.5)
    app.command(classifying_commands.explain, sort_key=6)
    app.command(reading_commands.report, sort_key=4)
    app.command(reading_commands.predict, sort_key=5)
    return app


def script() -> None:
    """`main` as a process of its own."""
    # Importing JAX and tracing make millions of objects that never become garbage. Searching them
    # for it, along the way and again at exit, would take a quarter of a short command's time.
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal without ± or a name's letters still gets the numbers.
        sys.stdout.reconfigure(errors="replace")
    main()
    gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake is one plain message and exit status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        build_app(arguments)(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, InputError, OSError) as error:
        print(f"jaxcite: {error}", file=sys.stderr)
        raise SystemExit(2) from None
