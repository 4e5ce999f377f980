from benchmarks.projection import project, shortfalls


def test_the_graph_for_a_hundred_billion_rows_on_a_hundred_workers():
    phases = project(10**11, subjects=10**5, workers=100, threads=4, worker_memory=16 << 30)
    assert phases["Splitting ranges"].slices > 0
    assert shortfalls(phases) == []
