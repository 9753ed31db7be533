"""The RPM and `cmake --install`, each built from a copy of the source and run in place of the .deb."""

import contextlib

import pytest
from harness import Job, host, product

pytestmark = [
    pytest.mark.long,
    pytest.mark.package,
    pytest.mark.disturbs,
    pytest.mark.site("default"),
]

PLUGSTACK = "/etc/slurm/plugstack.conf"
# Debian's rpm knows nothing of what dpkg has installed, hence --nodeps here and in the guest.
BUILD_RPM = """
    packaging/install-deps rpm make
    name=slurm-diag-$(sed -n 's/^Version: *//p' packaging/rpm/slurm-diag.spec)
    tar czf $name.tar.gz --transform "s,^,$name/," CMakeLists.txt LICENSE common epilog packaging plugin
    release=$(dpkg-query -Wf '${source:Upstream-Version}' libslurm-dev | cut -d. -f1,2)
    rpmbuild -tb --nodeps --define "_topdir $PWD/top" --define "slurm_release $release" $name.tar.gz
    cp top/RPMS/*/$name-*.rpm out/slurm-diag.rpm"""
# A copy of Slurm's headers and library stands for a Slurm under its own prefix. It is outside
# the source, since CMake gives no run path to a folder inside it.
BUILD_UNDER_PREFIX = """
    mkdir -p source slurm/include slurm/lib
    mv CMakeLists.txt common epilog packaging plugin source
    cp -r /usr/include/slurm slurm/include
    cp -P /usr/lib/*/libslurm.so* slurm/lib
    cmake -S source -B build -DSLURM_PREFIX=$PWD/slurm -DCMAKE_INSTALL_PREFIX=/opt/slurm-diag -DCMAKE_UNITY_BUILD=ON
    cmake --build build --parallel $(nproc)
    DESTDIR=$PWD/stage cmake --install build
    tar cf out/files.tar $PWD/slurm -C stage opt/slurm-diag
    echo $PWD/slurm >out/prefix"""


def built(kind, commands):
    sources = [host.SOURCE / name for name in (*product.PACKAGE_SOURCES, "LICENSE")]
    script = " && ".join(["unset CC CXX", *map(str.strip, commands.strip().splitlines())])
    return host.cached(
        f"{kind}-{host.digest(script, *sources)}",
        lambda folder: product.build_natively(host.RELEASE, sources, script, folder),
    )


@contextlib.contextmanager
def without_deb(cluster):
    try:
        cluster.run("dpkg --remove slurm-diag")
        yield
    finally:
        cluster.run("dpkg --install /root/slurm-diag.deb")
        cluster.restart_slurmd()


def assert_diagnoses(cluster, command):
    cluster.restart_slurmd()
    job = cluster.run_job(Job("srun sh -c 'kill -SEGV $$'", "-N2", "--diag-json"))
    assert job.json["verdict"]["cause"] == job.cause == "segmentation-fault"
    assert "segmentation-fault" in cluster.run(f"{command} {job.id}", user="user1")


def test_rpm(cluster):
    rpm = built("rpm", BUILD_RPM) / "slurm-diag.rpm"
    release = cluster.run("sinfo --version").split()[1].rpartition(".")[0]
    with without_deb(cluster), cluster.replaced({"/root/slurm-diag.rpm": rpm.read_bytes()}):
        needs = cluster.run("rpm --query --requires --package /root/slurm-diag.rpm").splitlines()
        assert {f"slurm >= {release}", f"slurm < {release}.999"} <= set(needs)
        cluster.run("rpm --install --nodeps /root/slurm-diag.rpm")
        try:
            assert_diagnoses(cluster, "slurm-diag")
        finally:
            cluster.run("rpm --erase slurm-diag")
        assert cluster.run("find /usr /var/spool -name slurm-diag") == ""


def test_own_prefix(cluster):
    folder = built("prefix", BUILD_UNDER_PREFIX)
    slurm = (folder / "prefix").read_text().strip()
    include = "include /opt/slurm-diag/share/slurm-diag/plugstack.conf\n"
    with without_deb(cluster), cluster.replaced({PLUGSTACK: include}):
        cluster.run("tar xmf - -C /", stdin=(folder / "files.tar").read_bytes())
        try:
            assert f"{slurm}/lib/libslurm.so" in cluster.run("ldd /opt/slurm-diag/bin/slurm-diag")
            assert_diagnoses(cluster, "/opt/slurm-diag/bin/slurm-diag")
        finally:
            cluster.run(f"rm -r /opt/slurm-diag {slurm}")
