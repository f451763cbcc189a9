"""The plug-ins that this user has run. Only those are run again on the word of a stored file.

A stored name is never followed: the part is looked up by its digest, in the user's own cache.
"""

import base64
import hashlib
import json
from contextlib import suppress
from pathlib import Path

from ravenstream.errors import InputError
from ravenstream.files import cache_folder, write_whole
from ravenstream.plugins.code import Code, load_code
from ravenstream.plugins.files import Snapshot

FORMAT = 1

_objects: dict[Path, Code] = {}


def _entry(kind: str, name: str, digest: str) -> Path:
    key = json.dumps([kind, name.rpartition(":")[2], digest])
    return cache_folder("code") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


def trust(kind: str, code: Code) -> None:
    """Note that the user has named this code, and keep its files as they are now."""
    path = _entry(kind, code.name, code.digest)
    if not code.is_named:
        _objects[path] = code
    files = code.snapshot.contents if code.snapshot else {}
    encoded = {name: base64.b64encode(content).decode() for name, content in files.items()}
    text = json.dumps({"format": FORMAT, "name": code.name, "files": encoded})
    # With a read-only cache, the user names the code again.
    with suppress(OSError):
        if not path.is_file() or path.read_bytes() != text.encode():
            write_whole(path, text)


def trusted_code(kind: str, name: str, digest: str) -> Code:
    """The very code that a stored file was made with."""
    path = _entry(kind, name, digest)
    if (code := _objects.get(path)) and code.digest_now() == digest:
        return code
    try:
        entry = json.loads(path.read_bytes())
        files = {file: base64.b64decode(text) for file, text in entry["files"].items()}
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"This was made with the {kind} {name}, in a version that you have not run here, so "
            f"none of its code was run. If you trust that code, name it: --{kind} {name}, or "
            f"{kind}=... in Python."
        ) from None
    snapshot = Snapshot(Path(entry["name"].rpartition(":")[0]), files) if files else None
    with suppress(InputError):
        if (code := load_code(entry["name"], snapshot)).digest == digest:
            return code
    raise InputError(
        f"The {kind} {name}, or code that it uses, has changed since this was made, or cannot be "
        f"found from here. Restore it, or give it as it was: {kind}=... in Python."
    )
