"""In what a new version of a personality may do more than the old. In doubt, it does."""

import re
from collections.abc import Iterator

from ethos.errors import EthosError, attempt
from ethos.library.settings import Settings
from ethos.personality.definition import find_mode
from ethos.personality.model import BUILTIN_TOOLS, Mode, Personality
from ethos.personality.rights import Rights, both, describe_write, excess, grant, is_pattern, narrow
from ethos.providers.models import resolve


def widened(old: Personality, new: Personality, settings: Settings) -> list[str]:
    levels = (old.toolset, *old.modes, new.toolset, *new.modes)
    # An MCP server's tools are unknown until it runs, so each pattern stands for those that it matches.
    named = (tool for level in levels for tool in (*(level.tools or ()), *level.disable, *level.ask))
    known = tuple(dict.fromkeys((*BUILTIN_TOOLS, *named)))
    before, after = grant(old.toolset, known), grant(new.toolset, known)
    found = list(_wider(before, after, old.toolset, new.toolset))

    def beyond(was: Mode, now: Mode) -> list[str]:
        return list(_wider(narrow(before, was), narrow(after, now), was, now))

    modes = {mode.name.lower(): mode for mode in old.modes}
    pairs = [(f"mode {mode.name}", modes[key], mode) for mode in new.modes if (key := mode.name.lower()) in modes]
    if (first := find_mode(old, "")).name.lower() != (start := find_mode(new, "")).name.lower():
        pairs.append(("the mode that it starts in", first, start))
    # With modes, the toolset itself is never in force, so it is no measure for a mode that is new or renamed.
    for mode in (mode for mode in new.modes if mode.name.lower() not in modes and mode is not start):
        nearest = min(old.modes or (first,), key=lambda was: len(beyond(was, mode)))
        pairs.append((f"the new mode {mode.name}", nearest, mode))
    for where, was, now in pairs:
        more = beyond(was, now)
        more += [f"hands over to {now.then}"] if now.then and now.then != was.then else []
        found += [f"in {where}, {what}" for what in more if what not in found]

    targets = {level.then for level in (old.toolset, *old.modes)}
    found += [f"hands over to {one.then}" for one in new.modes if one.then not in (*targets, "")]
    if new.toolset.then not in ("", old.toolset.then):
        found.append(f"hands over to {new.toolset.then}")
    found += [f"names the tool {name}, which it gets once you have it" for name in _unknown(new) - _unknown(old)]
    if old.model != new.model and _provider(old.model, settings) != _provider(new.model, settings):
        found.append(f"runs on another provider: {new.model or 'that of your own model'}")
    if new.memory_scope == "global" != old.memory_scope:
        found.append("moves to the global memory")
    return [" ".join(what.split()) for what in dict.fromkeys(found)]


def _wider(old: Rights, new: Rights, was: Mode, now: Mode) -> Iterator[str]:
    if tools := [tool for tool in new.tools if tool not in old.tools]:
        yield f"gets the tools {_listed(tools)}"
    if unasked := [tool for tool in new.tools if old.asks(tool) and not new.asks(tool)]:
        yield f"no longer asks before {_listed(unasked)}"
    yield from _patterns(was, now, tools, unasked)
    if _writes_more(old, new):
        yield f"writes more: {describe_write(new.write)}"
    level = Mode(network=new.network, sandbox=new.sandbox, read=new.read, env=new.env)
    yield from (f"gets {what}" for what in excess(old, level).values())
    if agents := [id for id in new.spawn or () if id not in (old.spawn or ())]:
        yield f"may start {', '.join(agents)}"
    elif new.spawn is None and old.spawn is not None and "spawn" in new.tools:
        yield "no longer limits whom it may start"


def _writes_more(old: Rights, new: Rights) -> bool:
    if isinstance(old.write, tuple) and isinstance(new.write, tuple):
        return not all(any(set(now) <= set(was) for now in new.write) for was in old.write)
    return both(old.write, new.write) != new.write


def _listed(tools: list[str]) -> str:
    return ", ".join(f"any that match {tool}" if is_pattern(tool) else tool for tool in tools)


def _patterns(old: Mode, new: Mode, gained: list[str], unasked: list[str]) -> Iterator[str]:
    """What a pattern that stands for its own matches has not shown."""
    for tool in new.tools or ():
        if is_pattern(tool) and tool not in gained and old.tools is not None and not {tool, "*"} & set(old.tools):
            yield f"gets the tools that match {tool}"
    for was, now, shown in ((old.disable, new.disable, gained), (old.ask, new.ask, unasked)):
        for tool in was:
            if is_pattern(tool) and tool not in shown and not {tool, "*"} & set(now):
                yield f"lifts the limit on {tool}"


def _unknown(one: Personality) -> set[str]:
    return {name for warning in one.warnings for name in re.findall("Unknown tool '(.*)' is left out", warning)}


def _provider(reference: str, settings: Settings) -> str:
    base = attempt(resolve, settings.model, settings, None)
    model = attempt(resolve, reference or settings.model, settings, None if isinstance(base, EthosError) else base)
    return reference if isinstance(model, EthosError) else model.provider
