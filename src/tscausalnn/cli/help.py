"""Typer's help and usage errors, in the terms of a command line in place of those of Python and Pydantic."""

from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

_EXPECTED_BY_ERROR_TYPE = {"int_parsing": "an integer", "float_parsing": "a number"}


class _PlainHelp:
    """Omits the Python types that Typer prints for flags and arguments, and the braces around required arguments."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if isinstance(parameter, TyperArgument) or parameter.is_flag:
                parameter.display_type_rich = lambda ctx: None
        return list(parameters)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = super().collect_usage_pieces(ctx)  # type: ignore[misc]
        return [piece.replace("{", "").replace("}", "") for piece in pieces]


class PlainCommand(_PlainHelp, TyperCommand):
    """A subcommand."""


class PlainGroup(_PlainHelp, TyperGroup):
    """The top-level command."""


def format_usage_error(error: typer.TyperException) -> str:
    """Return the message of a usage error, with exactly one final punctuation mark."""
    # Typer raises a value that fails validation from Pydantic's `ValidationError`, and copies its message.
    if isinstance(error, typer.BadParameter) and (get_errors := getattr(error.__cause__, "errors", None)):
        failure = get_errors()[0]
        if expected := _EXPECTED_BY_ERROR_TYPE.get(failure["type"]):
            error.message = f"{failure['input']!r} is not {expected}"
        elif failure["type"] == "value_error":
            error.message = str(failure["ctx"]["error"])
    message = error.format_message()
    return message if message.endswith((".", "?")) else f"{message}."
