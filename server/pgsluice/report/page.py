"""Putting the page together, and saving it whole or not at all."""

import hashlib
import secrets
import shutil
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.report import script
from pgsluice.report.contents import Contents

_FOLDER = Path(__file__).with_name("page")


def render(contents: Contents) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    code = script.joined(_FOLDER)
    return environment.get_template("report.html").render(
        vars(contents),
        code=code,
        # The browser runs this script and no other, whatever the users' text holds.
        digest=b64encode(hashlib.sha256(code.encode()).digest()).decode(),
    )


def save(page: str, path: Path) -> None:
    # A rename would put a plain file in the place of a device or a pipe.
    if path.exists() and not path.is_file():
        raise UsageError(f"--out must name an ordinary file, and {path} is not one")
    target = path.resolve()
    draft = target.with_name(f".pgsluice-{secrets.token_hex(8)}")
    try:
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, draft)
            draft.write_bytes(page.encode())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PgsluiceError(f"can't write {path}: {error.strerror}") from None
