"""Connects a queue pair for each argument, and prints what `skerry status` then says of them.

Usage: ece_connections.py SKERRY ECE...
An ECE is VENDOR:OPTIONS for `ibv_set_ece`, "peer" for the peer's own, or "none" for no call.
"""

import importlib
import json
import os
import subprocess
import sys
from typing import Any

IPV4_GID = 1


def verbs(module: str) -> Any:
    """pyverbs has no types."""
    return importlib.import_module(f"pyverbs.{module}")


def new_qp(context: Any) -> Any:
    cq = verbs("cq").CQ(context, 16)
    request = verbs("qp").QPInitAttr(qp_type=verbs("enums").IBV_QPT_RC, scq=cq, rcq=cq)
    return verbs("qp").QP(verbs("pd").PD(context), request)


def main(skerry: str, *offers: str) -> None:
    near, far = (verbs("device").Context(name=name) for name in ["skerry0", "skerry1"])
    route = verbs("addr").GlobalRoute(dgid=far.query_gid(1, IPV4_GID), sgid_index=IPV4_GID)
    pairs = [(new_qp(near), new_qp(far)) for _ in offers]
    for (qp, peer), offer in zip(pairs, offers, strict=True):
        if offer == "peer":
            qp.set_ece(peer.query_ece())
        elif offer != "none":
            vendor, options = (int(word, 16) for word in offer.split(":"))
            qp.set_ece(verbs("qp").ECE(vendor_id=vendor, options=options))
        attributes = verbs("qp").QPAttr()
        attributes.dest_qp_num = peer.qp_num
        attributes.ah_attr = verbs("addr").AHAttr(is_global=1, gr=route)
        qp.to_rts(attributes)

    command = [skerry, "status", "--json", "--socket", os.environ["SKERRY_SOCKET"]]
    device = json.loads(subprocess.check_output(command))["devices"][0]
    by_number = {each["qpn"]: each for each in device["qps"]}
    print(json.dumps([by_number[qp.qp_num] for qp, _ in pairs]))


if __name__ == "__main__":
    main(*sys.argv[1:])
