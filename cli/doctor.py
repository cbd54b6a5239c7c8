"""popgate doctor"""

import click


@click.command()
def doctor() -> None:
    """Show what is installed, how to get the rest, and where compiled code is kept.

    Exits 2 only if something is missing that a plain install should have brought, or if no folder can
    be written in.
    """
    from .installation import check_installation, require_whole

    checks = check_installation()
    click.echo("\n".join(map(str, checks)))
    require_whole(checks)
