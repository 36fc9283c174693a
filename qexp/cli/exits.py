"""Turning expected failures into a message and an exit status."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from qexp.errors import QexpError


def handled(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command: 2 for bad input, 1 for another failure, 130 for Ctrl-C, and no traceback."""

    @wraps(command)
    def wrapper(*args: Any, **kwargs: Any) -> None:
        from qexp.cli.console import messages, printable

        try:
            with messages():
                return command(*args, **kwargs)
        except QexpError as error:
            message, status = f"Error: {error}", error.exit_status
        except BrokenPipeError:
            raise  # Typer ends quietly when, say, `head` has seen enough
        except OSError as error:
            message, status = f"Error: {error}", 1
        except MemoryError:
            message, status = "Error: out of memory. Use fewer qubits or rows.", 1
        except KeyboardInterrupt:
            message, status = "Interrupted. The same command carries on from here.", 130
        print(printable(message), file=sys.stderr)
        raise typer.Exit(status)

    return wrapper
