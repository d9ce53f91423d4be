from typing import Annotated

import typer

from council_gateway.cli.calling import Invocation, command

app = typer.Typer()
cookie = typer.Typer(no_args_is_help=True, help="Change the secret that the mesh's nodes share.")
app.add_typer(cookie, name="cookie")

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@command(cookie)
def rotate(run: Invocation, yes: Yes = False) -> None:
    """Change the cookie of the running mesh.

    It shows which nodes get the new cookie, and asks first. No call fails meanwhile, and a node that is
    asleep catches up by itself. Tokens that hold the old cookie stop working.
    """
    from council_gateway.cli.rotating import rotate_cookie

    rotate_cookie(run, [], yes)


@command(app)
def evict(
    run: Invocation,
    nodes: Annotated[
        list[str], typer.Argument(metavar="NODE...", help="Names or ids, from `council status`.")
    ],
    yes: Yes = False,
) -> None:
    """Shut a lost or stolen machine out of the mesh.

    It shows who remains, and asks first. Then it changes the cookie for them, revokes the keys that the
    machine issued, and offers to adopt its rooms. With --yes they are left for `council adopt`.
    """
    from council_gateway.cli.rotating import offer_adoption, rotate_cookie

    result = rotate_cookie(run, nodes, yes)
    for node in result.left_out:
        if node.reason == "evicted" and not run.as_json:
            offer_adoption(run, node, ask=not yes)
