from benchmarks.soak import Soak
from pgsluice.database import schema


def test_a_short_soak(cluster):
    schema.migrate(url := cluster.start())
    soak = Soak(cluster, url, seed=0, silence=3)
    soak.run(kills=8, crashes=2, freezes=1)
    assert soak.faults == []
    for case in ("freezes", "database crashes", "backend crashes", "DDL statements", "partitions added"):
        assert soak.counts[case], case
    assert soak.counts["commits"] > 20
    assert soak.counts["consistent reads"] > 5
    assert soak.counts["verifications"] == 16
