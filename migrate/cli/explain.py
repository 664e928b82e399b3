"""`paddle-migrate explain`"""

import sys

import click

from ..errors import MigrateError


@click.command("explain")
@click.argument("subject", metavar="API | -")
def explain_command(subject: str) -> None:
    """Say what a fluid API, method or field becomes, or, with -, what the error on stdin means."""
    from ..explain.apis import explain_api, similar_apis
    from ..explain.tracebacks import explain_traceback

    if subject == "-":
        text = sys.stdin.buffer.read().decode(errors="replace")
        if not text.strip():
            raise MigrateError("there is no traceback on stdin")
        click.echo(explain_traceback(text))
    elif explanation := explain_api(subject):
        click.echo(explanation)
    else:
        similar = ", ".join(similar_apis(subject))
        hint = f". Did you mean: {similar}?" if similar else ""
        raise MigrateError(f"{subject} is not an API of Paddle 1.8.5 or 2.4.2{hint}")
