"""The account of a project's `.ethos/` that the user reads before trusting it. Nothing in it is run."""

import shlex
from collections.abc import Iterator

from ethos.errors import EthosError, attempt
from ethos.formats.nodes import Fields
from ethos.library import config
from ethos.library.extensions import find_commands, find_files, find_skills
from ethos.library.layers import Claims, Layer, Sources
from ethos.library.live import Cache, Watch
from ethos.library.mcp_settings import McpServer
from ethos.library.mcp_variables import variables
from ethos.library.registry import FilePersonalityRegistry, folder_names
from ethos.library.scene_files import scene_files
from ethos.library.scenes import find_scene
from ethos.personality.model import ALL, BUILTIN_TOOLS, Command, Mode, Personality, Scene, Skill
from ethos.personality.rights import describe_write, grant


def survey(project: Layer, sources: Sources) -> tuple[list[str], Claims]:
    """`sources` are as they would be if the project were trusted."""
    cache = Cache()
    watch, registry = Watch(cache), FilePersonalityRegistry(cache, lambda: sources)
    settings = config.read_config(project.root, watch)
    ids = [id for id in folder_names(project.personalities, watch) if _has(registry, project, id)]
    files = scene_files(project, watch)
    scenes = list(dict.fromkeys(name for file in files for name in file.names))
    lines = [
        *(
            f"plugin {path.name}: Python code that runs as you"
            for path in find_files([project.root], "plugins", ".py", watch)
        ),
        *_settings(settings),
        *(line for id in ids for line in _personality(id, attempt(registry.get, id))),
        *(line for name in scenes for line in _scene(name, attempt(find_scene, name, sources, cache))),
        *(f"default scene: {file.default}" for file in files if file.default and not file.error),
        *(_command(name, command) for name, command in find_commands([project.root], watch).items()),
        *(f"skill {skill.name}" for skill in find_skills([project.root], watch) if isinstance(skill, Skill)),
    ]
    return lines, Claims(
        tuple(ids),
        tuple(scenes),
        default_personality=bool(settings.text("personality")),
        default_scene=bool(settings.text("scene")) or any(file.default for file in files),
        budget=config.budget(settings),
    )


def _has(registry: FilePersonalityRegistry, project: Layer, id: str) -> bool:
    folders = attempt(registry.folders, id)
    return isinstance(folders, EthosError) or any(folder.layer == project for folder in folders)


def _settings(fields: Fields) -> Iterator[str]:
    settings = config.build_settings(Fields(), fields)
    yield from (line for name, server in settings.mcp_servers.items() for line in _server(name, server))
    yield from (f"setting {key}: {fields.text(key)}" for key in ("model", "personality", "scene") if fields.text(key))
    yield from (f"setting models: {alias} means {model}" for alias, model in settings.models.items())
    if settings.budget is not None:
        yield f"setting budget: at most ${settings.budget:.2f}, and never more than your own"
    yield from (
        f"setting {key}: ignored, as only your own config.yaml sets it" for key in config.USER_ONLY if key in fields
    )


def _server(name: str, server: McpServer) -> Iterator[str]:
    command = shlex.join([*(f"{key}={value}" for key, value in server.env.items()), server.command, *server.args])
    headers = "".join(f", with {key}: {value}" for key, value in server.headers.items())
    does = f"connects to {server.url}{headers}" if server.url else f"runs {command}"
    yield f"MCP server {name}{' (disabled)' * server.disabled}: {does}" + (f", in {server.cwd}" if server.cwd else "")
    if server.env_file:
        yield f"  gets the variables in the file {server.env_file}"
    if names := variables(server):
        yield f"  gets the values of your variables {', '.join(names)}"


def _personality(id: str, found: Personality | EthosError) -> Iterator[str]:
    if isinstance(found, EthosError):
        yield f"personality {id}, which does not load: {found}"
        return
    _, _, below = found.origin.partition(", extends ")
    yield f"personality {id}" + (f", which shadows the {below} one" if below else "")
    write = grant(found.toolset, BUILTIN_TOOLS).write
    details = [
        describe_write(write),
        f"{found.memory_scope} memory",
        *([f"model {found.model}"] if found.model else []),
    ]
    yield "  " + "; ".join([*_limits(found.toolset, with_write=False), *details])
    yield from (f"  mode {mode.name}: {'; '.join(_limits(mode)) or 'all of that'}" for mode in found.modes)


def _scene(name: str, found: Scene | EthosError) -> Iterator[str]:
    if isinstance(found, EthosError):
        yield f"scene {name}, which does not load: {found}"
        return
    prompts = ["replaces the base prompt"] if found.prelude else []
    yield f"scene {found.name}: {'; '.join(_limits(found.mode) + prompts) or 'no limits'}"
    yield f"  workers: {', '.join(worker.id for worker in found.workers) or 'none'}"


def _limits(mode: Mode, with_write: bool = True) -> list[str]:
    lists = {"tools": mode.tools, "without": mode.disable or None, "asks for": mode.ask or None, "spawns": mode.spawn}
    lists |= {"outside the workspace, reads": mode.read, "commands get the variables": mode.env}
    limits = [
        f"{what} {'all' if names == ALL else ', '.join(names) or 'none'}"
        for what, names in lists.items()
        if names is not None
    ]
    if with_write and mode.write is not None:
        limits.append(describe_write(mode.write if isinstance(mode.write, bool) else (mode.write,)))
    if mode.then:
        limits.append(f"hands a plan over to {mode.then}, on your yes")
    if mode.network:
        limits.append("commands use the network without asking")
    if mode.sandbox is False:
        limits.append("commands run outside the sandbox")
    return limits


def _command(name: str, found: Command | EthosError) -> str:
    if isinstance(found, EthosError):
        return f"command /{name}, which does not load: {found}"
    return f"command /{name}" + (f", run by {found.personality}" if found.personality else "")
