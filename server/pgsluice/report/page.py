"""Putting the page together, and saving it whole or not at all."""

import hashlib
import secrets
import shutil
from base64 import b64encode
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.report import network
from pgsluice.report.contents import LIMITS, Contents
from pgsluice_miners.options.kinds import KINDS

_SCRIPTS = ("text.js", "table.js", "clusters.js", "charts.js")


def render(contents: Contents) -> str:
    environment = Environment(
        loader=PackageLoader("pgsluice.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "percent": _percent, "moment": _moment}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    scripts = [(files("pgsluice.report") / "page" / name).read_text("utf-8") for name in _SCRIPTS]
    if contents.patterns or contents.terms:
        scripts.insert(0, (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"))
    data = vars(contents) | {"network": network.lay_out(contents.rules)}
    return environment.get_template("report.html").render(
        data,
        data=data,
        kind=KINDS[contents.job["kind"]],
        limits=LIMITS,
        scripts=scripts,
        # The browser runs these scripts and no other, whatever the users' text holds.
        digests=[b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def _moment(value: str | float) -> str:
    """A time as PostgreSQL's JSON has it, to the minute; or a number in the baskets' order."""
    return value[:16].replace("T", " ") if isinstance(value, str) else str(value)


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
