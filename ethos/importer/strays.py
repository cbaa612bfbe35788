"""Telling the Markdown of a repository that is a persona from the rest."""

import re
from pathlib import Path

from ethos.importer import markdown
from ethos.importer.description import opening
from ethos.importer.draft import Draft

PROSE = (".md", ".markdown")
# Folders that say that they hold personas, and nothing about which.
PERSONA_FOLDER = re.compile(r"(?i)(.*[-_.])?((sub)?agents?|personas?|personalities|characters|prompts|roles|souls)")
PAPERWORK = re.compile(r"(readme|licen[cs]e|changelog|contributing|code[-_]of[-_]conduct)(\..*)?", re.IGNORECASE)
# Markdown in these folders, or with these names, is a persona only if its front matter makes it an agent.
ASIDE = {".github", ".roo", "docs", "knowledge", "lore", "memory", "references", "rules"}
WELL_KNOWN = re.compile(
    r"(AGENTS|AUTHORS|BOOT|BOOTSTRAP|CLAUDE|GEMINI|HEARTBEAT|HISTORY|IDENTITY|INDEX|INSTALL|MEMORY|NOTICE|ROADMAP"
    r"|SECURITY|STYLE|SUPPORT|TODO|TOOLS|USER)(\..*)?|(README|LICEN[CS]E|CHANGELOG|CONTRIBUTING)[-_].*"
)
_CASTS_A_ROLE = re.compile(
    r"(?i:you(?: are|['\u2019]re) (?!(?:welcome|free|encouraged|invited|not|about|going|here|reading|now ready)\b)"
    r"|(?:i want you to |you will )?act as |your (?:role|job|task) is |du bist |tu es |vous êtes |eres |você é |ты )"
    r"|I am (?:an? |the |[A-Z])|你是|あなたは|당신은"
)


def is_page(draft: Draft, top: Path) -> bool:
    """For a file in a folder that is meant for other things: pages and notes also have a name and a description."""
    path = draft.source
    # `agents/docs/` holds agents that write docs, but `agents/owl/memory/` holds no agents.
    is_category = path.parent.name in ("docs", "rules") and _is_among_personas(path, top)
    is_agent = (
        draft.toolset.tools is not None or draft.model or is_category or PERSONA_FOLDER.fullmatch(path.parent.name)
    )
    return path.name.endswith(".prompt.md") or not is_agent


def among(drafts: list[Draft], top: Path) -> list[Draft]:
    """The strays of one search. In a folder of nothing but plain Markdown, each file is taken for a prompt."""
    plain = [draft for draft in drafts if draft.kind == markdown.PLAIN and draft.source != top]
    is_repository = any(path.name == ".git" or PAPERWORK.fullmatch(path.stem) for path in top.glob("*"))
    if len(plain) == len(drafts) and not is_repository:
        return []
    return [draft for draft in plain if not _is_prompt(draft, top)]


def _is_prompt(draft: Draft, top: Path) -> bool:
    if draft.model or any(map(_CASTS_A_ROLE.match, opening(draft.prompt)[:3])):
        return True
    return _is_among_personas(draft.source, top) and not draft.source.stem.isupper()


def _is_among_personas(path: Path, top: Path) -> bool:
    """A repository's own name says nothing of its files, since `awesome-agents` has its guides too."""
    below = path.parent.relative_to(top).parts
    if any(map(PERSONA_FOLDER.fullmatch, below)):
        return True
    return top.name.isalpha() and bool(PERSONA_FOLDER.fullmatch(top.name)) and not (top / ".git").exists()
