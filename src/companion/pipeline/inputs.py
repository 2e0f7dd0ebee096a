"""Finding which of the project's files a running notebook depends on."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_NEW_PROCESS = {"os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"}


def watch(package: Path) -> Callable[[], list[Path]]:
    """Start watching this process. The function returned lists the files that it has used.

    They are the modules loaded and the files opened, in `package` or under the current folder.
    Another process cannot be watched, so starting one counts as using the whole package.
    """
    opened: set[str] = set()
    events: set[str] = set()
    folder = Path.cwd().resolve()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            if not arguments[2] & os.O_WRONLY:
                opened.add(os.path.abspath(os.fsdecode(arguments[0])))
        elif event in _NEW_PROCESS:
            events.add(event)

    def used() -> list[Path]:
        modules = [getattr(m, "__dict__", {}).get("__file__") for m in list(sys.modules.values())]
        # joblib's own workers start with no audit event.
        if events or "joblib.externals.loky.backend.popen_loky_posix" in sys.modules:
            modules += package.rglob("*.py")
        libraries = os.path.join(sys.prefix, "")
        names = {str(name) for name in (*opened, *modules) if name}
        paths = {
            Path(n) for n in names if n.startswith(str(package)) or not n.startswith(libraries)
        }
        return sorted(
            path
            for path in paths
            if (path.is_relative_to(package) or path.is_relative_to(folder))
            and "__pycache__" not in path.parts
            and path.is_file()
        )

    sys.addaudithook(note)
    return used
