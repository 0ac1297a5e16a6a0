"""Two Ray nodes on loopback, until killed. `infra.local.ray` starts this in the environment that keeps them there."""

import json
import signal
import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    cluster = Cluster()
    nodes = [cluster.add_node(**options) for options in json.loads(sys.argv[1])]
    print(f"ready, and the second node's raylet is {nodes[1].all_processes['raylet'][0].process.pid}")
    signal.pause()
