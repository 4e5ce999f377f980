"""`menagerie subject`."""

import click


# An id may start with a hyphen.
@click.command("subject", context_settings={"ignore_unknown_options": True})
@click.argument("audit", metavar="DIR")
@click.argument("subject_id", metavar="ID")
@click.option(
    "--key",
    "--pseudonymize",
    metavar="KEYFILE",
    help="The key of a pseudonymized audit, to find the subject by their real id.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(audit: str, subject_id: str, key: str | None, as_json: bool) -> None:
    """Describe one subject of a finished audit in plain words."""
    from menagerie_scale.io.serial import to_json
    from menagerie_scale.tools.subject.describing import subject
    from menagerie_scale.tools.subject.summary import styled_summary

    portrait = subject(audit, subject_id, key=key)
    click.echo(to_json(portrait.to_dict()).rstrip() if as_json else styled_summary(portrait))
