"""The page's modules as one script. A page in one file has nowhere to import them from."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)


def joined(folder: Path) -> str:
    """Each module comes after those that it imports. They share one scope, so their names must differ."""
    sources = {path.resolve(): path.read_text("utf-8") for path in sorted(folder.rglob("*.js"))}
    imports = {
        path: [(path.parent / name).resolve() for name in _IMPORT.findall(source)]
        for path, source in sources.items()
    }
    script = "".join(sources[path] for path in TopologicalSorter(imports).static_order())
    return re.sub(r"^export ", "", _IMPORT.sub("", script), flags=re.MULTILINE)
