"""What the commands share: the database that they work on."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgsluice import database
from pgsluice.errors import UsageError

if TYPE_CHECKING:
    from pgsluice.shards.cluster import DaskCluster

URL_VARIABLE = "PGSLUICE_DATABASE_URL"

Command = Callable[..., None]
Database = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        help=f"PostgreSQL URL. Default: ${URL_VARIABLE}, else the embedded PostgreSQL.",
        show_default=False,
    ),
]
Dask = Annotated[
    str | None,
    typer.Option(
        "--dask",
        metavar="ADDRESS",
        envvar="PGSLUICE_DASK",
        help="Keep jobs' shards on the Dask cluster with this scheduler. `local` starts one here.",
        show_default=False,
    ),
]
JobName = Annotated[str, typer.Argument(metavar="NAME", help="The job's name.", show_default=False)]


def with_flags(annotations: Mapping[str, Any]) -> Callable[[Command], Command]:
    """A decorator that shows Typer these flags too. Their values arrive in the command's `**` parameter."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        own += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
        command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return command

    return decorate


def given_url(option: str | None) -> str | None:
    """The user's own database, if one is named."""
    return option or os.environ.get(URL_VARIABLE) or None


def database_url(option: str | None) -> str:
    """The database to use. The embedded one is started if need be."""
    if url := given_url(option):
        return url
    from pgsluice import embedded

    return embedded.start()


def ready_url(option: str | None) -> str:
    """As `database_url`, with our schemas at this program's version."""
    from pgsluice.database import schema

    url = database_url(option)
    with database.connect(url) as connection:
        if given_url(option):
            schema.require_current(connection)
        elif not schema.is_current(connection):
            schema.migrate(url)
    return url


@contextmanager
def cluster(address: str | None, url: str) -> Iterator["DaskCluster | None"]:
    if not address:
        yield None
        return
    try:
        from pgsluice.shards.cluster import DaskCluster
    except ModuleNotFoundError as error:
        raise UsageError(
            f"--dask needs {error.name}: in pgsluice's folder, run `uv tool install '.[dask]'`, "
            "`uv sync --extra dask` or `pip install '.[dask]'`, as you first installed it"
        ) from None

    with closing(DaskCluster(address, url)) as reached:
        yield reached


def ready_connection(option: str | None) -> database.Connection:
    return database.connect(ready_url(option))
