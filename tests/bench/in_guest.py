"""Prints the figures of the named cluster_* modules, each from a cluster of its own."""

import importlib
import sys

from harness import SITES, Cluster, host, product


def main(modules: list[str]) -> None:
    package = product.package(host.RELEASE)
    for name in modules:
        print(f"\n==> {name}")
        module = importlib.import_module(name)
        with Cluster.throwaway(getattr(module, "SITE", SITES["default"])) as cluster:
            cluster.install(package)
            for figure in module.measure(cluster):
                print(figure, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
