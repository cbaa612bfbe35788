"""sandbox-exec, which is part of macOS. Later rules override earlier ones."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ethos.sandbox.paths import within
from ethos.sandbox.policy import Backend, Launch, Policy

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata sysctl-read ipc-posix-sem ipc-posix-shm)
(allow file-read* (literal "/") (subpath "/dev"))
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny file-read* (regex #"^/dev/tty"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-ioctl (literal "/dev/null"))
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow user-preference-read)
(allow file-read* file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/[CT]/xcrun_db[^/]*$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.cfprefsd.daemon") (global-name "com.apple.cfprefsd.agent")
  (local-name "com.apple.cfprefsd.agent"))"""
_NETWORK = """(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SecurityServer") (global-name "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""


def load(_workspace: Path) -> Backend | None:
    gaps = (
        "This back end is untested beyond the trial that it has just passed.",
        "In a read-only mode, builds in the workspace fail.",
        "With the network off, a command cannot use a loopback server, not even its own.",
        "/tmp is closed (commands get $TMPDIR), and there are no Unix sockets.",
        "A command can learn that a file exists, and read the preferences of applications.",
        "What a background process writes during a command counts as that command's.",
        "A process that leaves its process group can outlive its command, still confined.",
    )
    return Backend("sandbox-exec", gaps, _confine) if os.path.exists(_PROGRAM) else None


@contextmanager
def _confine(policy: Policy) -> Iterator[Launch]:
    parameters: list[str] = []

    def rules(action: str, kind: str, paths: Iterable[Path]) -> Iterator[str]:
        # Paths travel as parameters, so that no file name is ever read as part of the profile.
        for path in paths:
            name = f"P{len(parameters)}"
            parameters.append(f"-D{name}={path}")
            yield f'({action} ({kind} (param "{name}")))'

    parents = {parent for path in (*policy.protected, *policy.hidden) for parent in path.parents}
    above_skills = {parent for folder in policy.skills.folders for parent in folder.parents}
    profile = [
        _BASE,
        _NETWORK if policy.network else "",
        *(f'(allow network-outbound (remote tcp "localhost:{port}"))' for _, port in policy.servers),
        *rules("allow file-read*", "subpath", policy.view.readable),
        *rules("allow file-write*", "subpath", (*policy.writable, *policy.scratch)),
        *rules("deny file-write*", "subpath", policy.protected),
        *rules("deny file-write-unlink", "literal", sorted(path for path in parents if within(path, policy.writable))),
        *rules("deny file-read* file-write*", "subpath", policy.hidden),
        *rules("allow file-read-metadata", "literal", sorted(above_skills)),  # Interpreters resolve a script's path.
        *rules("allow file-read*", "subpath", policy.skills.folders),
        *rules("deny file-read*", "subpath", policy.skills.hidden),
    ]
    yield Launch((_PROGRAM, "-p", "\n".join(profile), *parameters, "--"))
