"""Who gets into the cluster that `bench` starts. Every address here is one of this test's own cluster."""

import http.client
import os
import stat
from pathlib import Path

import distributed
import psutil
import pytest

from tickgraph.evals.cluster.loopback import loopback_cluster

pytestmark = pytest.mark.ci


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(1) as started:
        yield started


@pytest.fixture(scope="module")
def owner(cluster):
    with distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def dask_ports(cluster):
    (worker,), (nanny,) = cluster.scheduler.workers, cluster.workers.values()
    return [int(address.rpartition(":")[2]) for address in (cluster.scheduler_address, worker, nanny.address)]


def identity(address, security):
    async def ask():
        async with distributed.rpc(address, connection_args=security.get_connection_args("client"), timeout=1) as peer:
            return await peer.identity()

    return ask


def test_no_port_answers_without_the_clusters_own_certificate(cluster, owner, dask_ports):
    foreign = distributed.Security.temporary()
    foreign.tls_ca_file = cluster.security.tls_ca_file  # it accepts the cluster, so any refusal is the cluster's
    for port in dask_ports:
        for scheme, security in (("tcp", distributed.Security()), ("tls", foreign)):
            with pytest.raises(OSError, match="before comm was established"):
                owner.sync(identity(f"{scheme}://127.0.0.1:{port}", security))
        assert owner.sync(identity(f"tls://127.0.0.1:{port}", cluster.security))["type"]


def test_the_other_ports_serve_nothing(cluster, owner, dask_ports):
    (worker,) = owner.run(os.getpid).values()
    (node,) = cluster.scheduler.workers.values()
    ports = {cluster.scheduler.http_server.port, node.services["dashboard"]}
    listening = {each.laddr.port for each in psutil.Process(worker).net_connections() if each.status == "LISTEN"}
    assert listening <= {*ports, *dask_ports}
    pages = ("/", "/health", "/metrics", "/info/main/workers.html", "/info/main/logs.html", "/json/identity.json")
    for port in ports:
        for page in pages:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
            connection.request("GET", page)
            assert connection.getresponse().status == 404, page
            connection.close()


def test_every_folder_that_it_imports_from_lies_in_a_private_one(cluster, owner):
    folders = [cluster.scheduler.local_directory, *(nanny.local_directory for nanny in cluster.workers.values())]
    folders += owner.run(lambda dask_worker: dask_worker.local_directory).values()
    for folder in folders:
        above = [parent for parent in Path(folder).parents if parent.name.startswith("tickgraph-")]
        assert [stat.S_IMODE(parent.stat().st_mode) for parent in above[:1]] == [0o700], folder
