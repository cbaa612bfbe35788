"""Everything in the user's files, over the built-in, user and project layers."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ethos.errors import EthosError, FileError, attempt
from ethos.formats.nodes import Fields, Node
from ethos.library import config, extensions, scenes
from ethos.library.boundary import LinkError
from ethos.library.instructions import Instructions, project_folders, read_folder, read_personal
from ethos.library.layers import BUILTIN_LAYER, Claims, Layer, Sources, lapsed_error
from ethos.library.links import linked, linked_skills
from ethos.library.live import Cache, Watch
from ethos.library.mcp_settings import McpServer
from ethos.library.registry import FilePersonalityRegistry, folder_names
from ethos.library.settings import Settings
from ethos.library.tests_file import Trial, load_trials
from ethos.library.trust import Standing, Trust
from ethos.personality.definition import ID_RULE, build, is_id
from ethos.personality.model import DEFAULT_SCENE, Command, Personality, Scene, Skill
from ethos.personality.modes import ModeReader
from ethos.personality.rights import matches
from ethos.personality.tool_names import ToolNames
from ethos.places import Places
from ethos.text import one_line


class _Rehearsal(FilePersonalityRegistry):
    identities: Mapping[str, str]

    def get(self, id: str) -> Personality:
        found = super().get(id)
        return replace(found, identity=self.identities.get(found.id, found.identity))


class Library:
    """Every accessor is live, and gives the very same object for as long as its files say the same."""

    def __init__(self, places: Places, servers: Mapping[str, McpServer] | None = None) -> None:
        self.places = places
        self._servers = dict(servers or {})  # An editor's. The settings win over them.
        self._worksite = places  # Where AGENTS.md is.
        self._cache = Cache()
        self._user = Layer.at("user", places.home)
        self._project = Layer.at("project", places.project)
        self._added_tools: tuple[str, ...] = ()
        self._plugged_in: dict[str, Personality] = {}
        self.personalities = FilePersonalityRegistry(self._cache, self._sources)
        self.trust = Trust(places, self._cache, self._survey)

    def scratch(self, places: Places) -> Library:
        """The same definitions, with the AGENTS.md of other places."""
        twin = copy(self)
        twin._worksite = places
        return twin

    def with_identity(self, id: str, identity: str) -> Library:
        """As if that personality's ETHOS.md said this, to try an edit before it is written."""
        twin = copy(self)
        twin.personalities = _Rehearsal(self._cache, self._sources)
        twin.personalities.identities = {id: identity.strip()}
        return twin

    def settings(self) -> Settings:
        standing = self.trust.standing()
        if standing.lapsed.default_personality:
            raise lapsed_error("the default personality")
        return self._settings(standing)

    def save_provider(self, provider: str, api_key: str) -> None:
        self._save(("providers", provider, "apiKey"), api_key)

    def save_model(self, reference: str) -> None:
        self._save(("model",), reference)

    def extend(self, tools: Sequence[str], personalities: Sequence[Personality]) -> None:
        """Set what the plugins add, in place of what they added before."""
        self._added_tools = tuple(tools)
        self._plugged_in = {personality.id.lower(): personality for personality in personalities}

    def define(
        self,
        id: str,
        identity: str,
        config: Mapping[str, Any],
        toolset: Mapping[str, Any],
        modes: Mapping[str, Any],
        source: str,
    ) -> Personality:
        """A plugin's personality, checked as files are. Its spawn lists are checked when it is asked for."""
        if not is_id(id):
            raise FileError(source, None, f"'{one_line(id)}' cannot be a personality's id. {ID_RULE}")
        if folders := self.personalities.folders(id):
            raise FileError(source, None, f"The id {id} is taken by {folders[-1].path}. Choose another.")
        spellings: dict[str, str] = {}  # One for each entry, so that the lists compare. A name keeps its capitals.
        reader = ModeReader(self._sources().tools, lambda at: [spellings.setdefault(at.text().lower(), at.text())])
        node = partial(Node.of, source=source)
        return replace(build(id.lower(), identity, [node(config)], node(toolset), node(modes), reader), origin="plugin")

    def scene(self, name: str) -> Scene:
        return scenes.find_scene(name, self._sources(), self._cache)

    def scenes(self) -> dict[str, Scene | EthosError]:
        sources = self._sources()

        def load_all(watch: Watch) -> dict[str, Scene | EthosError]:
            return {
                name: attempt(watch.get, ("scene", name), partial(scenes.load_scene, name, sources), sources)
                for name in scenes.scene_names(sources, watch)
            }

        return self._cache.get("scenes", load_all, sources)

    def default_scene(self) -> str:
        sources = self._sources()
        if sources.lapsed.default_scene:
            raise lapsed_error("the default scene")
        chosen = self._settings(self.trust.standing()).scene
        return (
            chosen or self._cache.get("default scene", partial(scenes.kdl_default, sources), sources) or DEFAULT_SCENE
        )

    def skills(self, personality: Personality) -> tuple[Skill, ...]:
        """Of two with one name, the one nearer to the personality. Broken ones are left to `problems`."""
        return self._skills(personality)[0]

    def refused_links(self, personality: Personality) -> list[str]:
        """Why a link to a skill that this personality would have had is not followed."""
        return list(self._skills(personality)[1]) if matches("skill", personality.toolset.tools or ()) else []

    def trials(self, personality: Personality) -> list[Trial]:
        return load_trials(personality, self._sources().tools, Watch(self._cache))

    def tool_names(self) -> ToolNames:
        return self._sources().tools

    def commands(self) -> dict[str, Command | EthosError]:
        roots = self._roots()
        return self._cache.get("commands", partial(extensions.find_commands, roots), roots)

    def plugin_files(self) -> list[Path]:
        roots = self._roots()
        return self._cache.get("plugins", partial(extensions.find_files, roots, "plugins", ".py"), roots)

    def instructions(self) -> tuple[Instructions, ...]:
        """Those of `standing_instructions` that could be read."""
        return tuple(found for found in self.standing_instructions() if isinstance(found, Instructions))

    def standing_instructions(self) -> list[Instructions | EthosError]:
        """Those for the system text, widest first: the user's own, then the project's down to the workspace."""
        home = self._worksite.home
        own = attempt(self._cache.get, ("own instructions", home), partial(read_personal, home))
        folders = project_folders(self._worksite.workspace)
        return [*([own] if own else []), *self.instructions_in(folders, folders[0])]

    def instructions_in(self, folders: Sequence[Path], root: Path | None = None) -> list[Instructions | EthosError]:
        """`root` is the project's, if the caller has found it already."""
        if not folders:
            return []
        home, root = self._worksite.home, root or project_folders(self._worksite.workspace)[0]
        found = (
            attempt(self._cache.get, ("instructions", folder), partial(read_folder, folder, root, home), root, home)
            for folder in folders
        )
        return [one for one in found if one]

    def user_ids(self) -> list[str]:
        """Those that have a folder in the home, even one that holds no personality."""
        return list(folder_names(self._user.personalities, Watch(self._cache)))

    def user_folder(self, id: str) -> Path:
        """A personality's folder in the home, spelled as the user spelled it. It need not exist."""
        return self.user_folders()(id)

    def user_folders(self) -> Callable[[str], Path]:
        """`user_folder` as the home is now. For writing many, as each would have the home listed again."""
        root = self._user.personalities
        listed = folder_names(root, Watch(self._cache))

        def folder(id: str) -> Path:
            names = listed.get(id.lower(), [id.lower()])
            return root / max(names, key=lambda name: len(names) > 1 and (root / name / "MEMORY.md").exists())

        return folder

    def hidden(self) -> tuple[Path, ...]:
        """Real paths outside the home of what is private to it."""
        return self.guarded()[1]

    def guarded(self) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
        """Real paths outside the home that rules are loaded from, and the `hidden` ones.

        It costs a `stat` of each personality's folder, as any may gain a link.
        """
        home, roots, shared = self.places.home, self._roots(), self._shared_roots()

        def outside(paths: list[Path]) -> tuple[Path, ...]:
            return tuple(path for path in dict.fromkeys(paths) if not path.is_relative_to(home))

        def find(watch: Watch) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
            watch.see(self.places.project)
            targets, private = linked(home, watch)
            targets += [target for root in roots[1:] for target in linked(root, watch)[0]]
            targets += [target for root in shared for target in linked_skills(root, watch)]
            fixed = (BUILTIN_LAYER.root, BUILTIN_LAYER.personalities)
            return outside([*(Path(os.path.realpath(path)) for path in fixed), *targets]), outside(private)

        protected, hidden = self._cache.get("guarded", find, roots, shared)
        return protected, hidden if self._worksite.home == home else (home, *hidden)

    def problems(self) -> list[EthosError]:
        """Every broken file of any kind, each once."""
        watch = Watch(self._cache)
        found: list[object] = [attempt(self.settings), attempt(lambda: self.scene(self.default_scene()))]
        found.append(attempt(lambda: self.personalities.get(self.settings().personality)))
        for accessor in (self.personalities.all, self.scenes, self.commands, self.plugin_files):
            result = attempt(accessor)
            found += result.values() if isinstance(result, dict) else [result]
        found += [attempt(self.trials, item) for item in found if isinstance(item, Personality)]
        roots = attempt(self._skill_roots)
        folders = [folder for item in found if isinstance(item, Personality) for folder in item.folders]
        searches = [attempt(extensions.find_skills, [], watch, [folder]) for folder in folders]
        if not isinstance(roots, EthosError):
            searches += [attempt(extensions.find_skills, [root], watch) for root in roots]
        for skills in searches:
            found += skills if isinstance(skills, list) else [skills]
        found += self.standing_instructions()
        return list({str(item): item for item in found if isinstance(item, EthosError)}.values())

    def _skills(self, personality: Personality) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
        roots = self._skill_roots()

        def load(watch: Watch) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
            found = extensions.find_skills(roots, watch, personality.folders)
            skills = {skill.name.lower(): skill for skill in found if isinstance(skill, Skill)}
            return tuple(skills.values()), tuple(str(error) for error in found if isinstance(error, LinkError))

        return self._cache.get(("skills", roots, personality.folders), load)

    def _layers(self, standing: Standing) -> tuple[Layer, ...]:
        return (BUILTIN_LAYER, self._user, self._project) if standing.trusted else (BUILTIN_LAYER, self._user)

    def _roots(self) -> tuple[Path, ...]:
        return tuple(layer.root for layer in self._layers(self.trust.standing())[1:])

    def _shared_roots(self) -> tuple[Path, ...]:
        user, project = extensions.agents_folders(self.places.workspace)
        return (user, project) if self.trust.standing().shared_skills else (user,)

    def _skill_roots(self) -> tuple[Path, ...]:
        """Lowest first. The project's win over the user's, and at each level Ethos's own over the shared ones."""
        shared, own = self._shared_roots(), self._roots()
        return (shared[0], own[0], *shared[1:], *own[1:])

    def _sources(self) -> Sources:
        standing = self.trust.standing()
        return self._sources_under(standing, self._settings(standing))

    def _sources_under(self, standing: Standing, settings: Settings) -> Sources:
        tools = ToolNames(self._added_tools, tuple(settings.mcp_servers))
        return Sources(self._layers(standing), standing.lapsed, tools, self._plugged_in)

    def _settings(self, standing: Standing) -> Settings:
        return self._cache.get("settings", partial(self._read_settings, standing), standing)

    def _read_settings(self, standing: Standing, watch: Watch) -> Settings:
        user = config.read_config(self._user.root, watch)
        project = config.read_config(self._project.root, watch) if standing.trusted else Fields()
        settings = config.capped(config.build_settings(user, project), standing.lapsed.budget)
        return replace(settings, mcp_servers=self._servers | settings.mcp_servers)

    def _save(self, keys: Sequence[str], value: str) -> None:
        home = self.places.home
        config.save(home, config.config_file(home, Watch(self._cache)) or home / "config.yaml", keys, value)

    def _survey(self) -> tuple[list[str], Claims]:
        """Broken settings raise: no rights could be shown, so there is nothing to say yes to."""
        from ethos.library.survey import survey  # noqa: PLC0415 - Only a project that awaits a yes needs it.

        trusted = Standing(trusted=True)
        return survey(self._project, self._sources_under(trusted, self._read_settings(trusted, Watch(Cache()))))
