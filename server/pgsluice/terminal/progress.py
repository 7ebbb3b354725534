"""Progress bars."""

from typing import TYPE_CHECKING, Any

from rich.progress import Progress, TimeElapsedColumn

from pgsluice.jobs import Job
from pgsluice.terminal.streams import messages, printable

if TYPE_CHECKING:
    from pgsluice.runs import Outcome, Runner


def progress() -> Progress:
    """Progress bars on standard error, shown only on a terminal."""
    return Progress(
        *Progress.get_default_columns()[:-1],
        TimeElapsedColumn(),
        console=messages,
        transient=True,
        disable=not messages.is_terminal,
    )


def run_showing_progress(runner: "Runner", job: Job, **request: Any) -> "Outcome":
    """`request` has fields of a `Request`."""
    from pgsluice.runs import Request

    with progress() as bars:
        task = bars.add_task("", total=None)

        def report(step: str, done: float | None = None) -> None:
            nonlocal task
            description = printable(f"{job.name}: {step}").replace("[", "(")
            if bars.tasks[0].description != description:
                bars.remove_task(task)
                task = bars.add_task(description, total=None)
            if done is not None:
                bars.update(task, total=1, completed=done)

        outcome = runner.run(job.id, Request(report=report, **request))
    assert outcome is not None
    return outcome
