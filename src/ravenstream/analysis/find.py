"""Finding the runs below some folders."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ravenstream.analysis.measurements import RESULTS_FILE
from ravenstream.analysis.result import Result, Results
from ravenstream.errors import InputError

_CONFIG_FILE = "config.toml"


def find_results(
    folders: Iterable[str | Path] | str | Path, tell: Callable[[str], None] = warnings.warn
) -> Results:
    """Every finished run in or below `folders`, each once.

    `tell` is told of each run that is unfinished or cannot be read. A folder that yields nothing at
    all is an error, since it is most likely the wrong one.
    """
    given = [folders] if isinstance(folders, str | Path) else folders
    roots = [Path(folder).expanduser() for folder in given]
    problems: list[str] = []
    candidates: dict[Path, Path] = {}
    for root in roots:
        below = list(_run_folders(_checked(root), problems))
        if not below:
            raise InputError(
                f"{root} holds no runs: there is no {RESULTS_FILE} in or below it. "
                "Give the --out folder of a run or a sweep."
            )
        for folder in below:
            candidates.setdefault(folder.resolve(), folder)

    results = Results()
    for place, folder in candidates.items():
        try:
            if (folder / RESULTS_FILE).exists():
                results.append(Result.load(folder))
            elif not any(place in other.parents for other in candidates):
                problems.append(f"{folder} is unfinished. Repeat its command to resume it.")
        except InputError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(_unreadable(error))
    if not results:
        raise InputError("\n".join(["There is no finished run to report.", *problems]))
    for problem in dict.fromkeys(problems):
        tell(f"Left out: {problem}")
    return results


def _checked(root: Path) -> Path:
    if root.name == RESULTS_FILE and root.is_file():
        return root.parent
    if not root.is_dir():
        cause = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"{root} {cause}. Give the --out folder of a run or a sweep.")
    return root


def _unreadable(error: OSError) -> str:
    return f"{error.filename} cannot be read: {error.strerror}."


def _run_folders(root: Path, problems: list[str]) -> Iterator[Path]:
    visited = set()
    walk = os.walk(root, onerror=lambda e: problems.append(_unreadable(e)), followlinks=True)
    for name, children, files in walk:
        folder = Path(name)
        if folder.resolve() in visited:  # links may form a loop
            children.clear()
            continue
        visited.add(folder.resolve())
        children[:] = sorted(child for child in children if not child.startswith("."))
        if RESULTS_FILE in files or _CONFIG_FILE in files:
            yield folder
