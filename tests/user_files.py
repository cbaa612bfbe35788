"""Writing the files that a user would write."""

from textwrap import dedent

IDENTITY = "# Gardener\n\nI plan by the season.\n"
GARDENER = {
    "ETHOS.md": IDENTITY,
    "config.yaml": "name: Gardener\ndescription: Plans a garden\nmemoryScope: per-personality\n",
    "toolset.yaml": "tools:\n  - read_file\n  - memory_write\n",
}
FORMS = ("utf-8", "utf-8-sig", "utf-16-le", "utf-16-be")
ENDS = ("\n", "\r\n", "\r")


def saved(text, form, end="\n"):
    """As an editor would save it. UTF-16 gets its byte order mark."""
    return ("\ufeff" * ("16" in form) + text.replace("\n", end)).encode(form)


def put(root, files):
    """Write text or bytes under `root`, by relative path. None writes nothing."""
    for name, content in files.items():
        if content is not None:
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
    return root


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return target
