"""The `tscausalnn` command. Its modules import the library lazily, so that --help is instant."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import current_thread, main_thread
from typing import Annotated

import typer

import tscausalnn
from tscausalnn.cli.discover import discover, inspect
from tscausalnn.cli.groups import differences, population
from tscausalnn.cli.help import PlainCommand, PlainGroup, format_usage_error
from tscausalnn.cli.incidents import root_causes
from tscausalnn.cli.methods import compare, methods
from tscausalnn.cli.options import as_options
from tscausalnn.cli.output import BAD_INPUT, INTERRUPTED, TERMINATED, prepare_streams, say
from tscausalnn.cli.paper import demo, reproduce
from tscausalnn.cli.saved import backtest, effect, forecast, paths, show, variance_shares
from tscausalnn.utils.errors import InputError

app = typer.Typer(
    cls=PlainGroup,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(discover, demo, inspect, show),
    *(forecast, effect, paths, variance_shares, backtest),
    *(root_causes, differences, population),
    *(compare, reproduce, methods),
):
    app.command(cls=PlainCommand)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"tscausalnn {tscausalnn.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Temporal causal discovery: which time series drives which, at what lag."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    prepare_streams()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with _unwound_on_sigterm():
            return app(list(arguments) or ["--help"], prog_name="tscausalnn", standalone_mode=False) or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except InputError as error:
        say(f"Error: {as_options(str(error))}")
    except MemoryError:
        say("Error: Out of memory. Lower --max-lag, or use fewer columns or rows.")
    except typer.TyperException as error:
        say(f"Error: {format_usage_error(error)} See --help.")
    return BAD_INPUT


@contextmanager
def _unwound_on_sigterm() -> Iterator[None]:
    """By default the signal ends Python on the spot, which leaves drafts and worker processes behind."""
    with ExitStack() as stack:
        if current_thread() is main_thread():
            earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
            stack.callback(signal.signal, signal.SIGTERM, earlier)
        yield
