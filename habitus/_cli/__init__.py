"""The `habitus` command."""

import click

from .run import run


@click.group()
@click.version_option(package_name="habitus")
def main() -> None:
    """Learn how an assistant's owner likes to be answered, and which tool calls they keep approving."""


main.add_command(run)
