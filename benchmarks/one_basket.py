"""What one added basket costs a warm server, at about 5,000 results and at about 250,000."""

from pathlib import Path
from statistics import median

from benchmarks import common, workload
from pgsluice import database
from tests.shop import call

# By kind, the supports that give three copies of FIMI retail so many patterns and rules.
SUPPORTS = {
    "frequent": ("0.0016", "0.00011"),
    "up_to_date": ("0.003", "0.000093"),
    "fuzzy": ("0.0009", "0.00006"),
    "fuzzy_up_to_date": ("0.0014", "0.00006"),
}


def doors(data: Path, baskets: int = 200) -> list[tuple[str, str]]:
    """Two jobs on one table take turns, so that both see the same baskets and the same machine."""
    rows, ratios = [], []
    with common.own_cluster() as (_, url), database.connect(url) as db:
        load = workload.Workload(db, data, 3)
        for kind in SUPPORTS:
            db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs")
            for support in SUPPORTS[kind]:
                call(db, "create_job", support, **workload.JOBS[kind] | {"min_support": support})
            with common.server(url):
                took = {support: [common.refresh(db, support)[0]] for support in SUPPORTS[kind]}
                for _ in range(baskets + 2):
                    load.add_basket()
                    for support, own in took.items():
                        # The findings are no part of a refresh.
                        db.execute("UPDATE sluice_internal.job_state SET findings_due_at = NULL")
                        own.append(common.refresh(db, support)[0])
            sizes = dict(db.execute("SELECT job, patterns + rules FROM sluice.jobs").fetchall())
            few, many = times = [median(own[3:]) for own in took.values()]
            cells = (f"{1000 * each:.1f} ms at {sizes[job]:,}" for job, each in zip(took, times, strict=True))
            rows.append([f"`{kind}`", *cells])
            ratios.append((f"`{kind}`: one basket, at many results against few", f"{many / few:.2f}×"))
    common.print_table(["One added basket", "Few results", "Many"], rows)
    return ratios
