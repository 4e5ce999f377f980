import os

import psutil
from distributed import Client

from benchmarks.local_cluster import local_cluster


def test_workers_join_and_die_and_only_loopback_is_opened():
    with local_cluster(1) as cluster, Client(cluster.address, set_as_default=False) as client:
        added = cluster.add_worker()
        pids = cluster.pids
        sockets = [socket for pid in pids for socket in psutil.Process(pid).net_connections()]
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
        cluster.kill_worker()
        assert client.submit(os.getpid).result() == added.pid
    assert len(pids) == 3
    assert not any(map(psutil.pid_exists, pids))
