"""The driver on a PCI bus, through Linux's VFIO. All cases share one boot of the guest."""

import unittest

from tests.card import (
    proxy_cases,
    rig_cases,
    serve_cases,
    status_cases,
    two_hosts_cases,
    vfio_cases,
)


class Rig(rig_cases.Cases):
    pass


class Proxy(proxy_cases.Cases):
    pass


class Serve(serve_cases.Cases):
    pass


class Status(status_cases.Cases):
    pass


class TwoHosts(two_hosts_cases.Cases):
    pass


class Vfio(vfio_cases.Cases):
    pass


if __name__ == "__main__":
    unittest.main(verbosity=2)
