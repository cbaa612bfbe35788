"""What several commands need: output, the user's files, shell completion and flags."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from ethos.cli.progress import aside

if TYPE_CHECKING:
    from ethos.agent.runtime import Runtime
    from ethos.terminal.render import Renderer

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
MODES_OF = 20  # When more ids than this fit, their modes are not offered yet: each would have to be loaded.


def say(*lines: str, err: bool = False) -> None:
    from ethos.text import printable

    with aside():
        click.echo(printable("\n".join(lines)), err=err)


def open_runtime() -> Runtime:
    from ethos.agent.runtime import Runtime
    from ethos.places import Places

    return Runtime.for_command(Places.find())


def reporter() -> Renderer:
    from ethos.terminal.render import Renderer
    from ethos.terminal.screen import Screen

    return Renderer(Screen(sys.stdout))


def complete_personality(_context: object, _parameter: object, typed: str) -> list[str]:
    from ethos.errors import attempt
    from ethos.session.listings import targets_of

    def names(runtime: Runtime) -> list[str]:
        registry, (start, slash, _) = runtime.library.personalities, typed.lower().partition("/")
        ids = [id for id in registry.starting_with(start) if id == start or not slash]
        return ids if len(ids) > MODES_OF else list(targets_of({id: attempt(registry.get, id) for id in ids}))

    return _complete(names, typed)


def complete_scene(_context: object, _parameter: object, typed: str) -> list[str]:
    return _complete(lambda runtime: list(runtime.library.scenes()), typed)


def _complete(names: Callable[[Runtime], list[str]], typed: str) -> list[str]:
    from ethos.errors import EthosError

    try:
        return [name for name in names(open_runtime()) if name.lower().startswith(typed.lower()) and name.isprintable()]
    except EthosError:
        return []


ROLE_FLAGS: tuple[Decorator, ...] = (
    click.option(
        "-p",
        "--personality",
        default="",
        metavar="ID[/MODE]",
        shell_complete=complete_personality,
        help="The personality to talk to, and its mode.",
    ),
    click.option(
        "--scene",
        default="",
        metavar="NAME",
        shell_complete=complete_scene,
        help="Start in this scene, such as Advisor (read-only).",
    ),
    click.option("--model", default="", metavar="M", help="The model, as [provider/]model[@effort]."),
)


def with_flags(flags: Sequence[Decorator]) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate
