package cluster

import "github.com/upsim/upsim/cluster/internal/backend"

// Backend applies the API server's rules to each write. Nil stands for the
// rules built into this package; package live has one that asks a real server.
// Its Name method gives the name that results show. One Backend can serve any
// number of clusters, which share nothing.
type Backend = backend.Backend

// OutsideActor is what the trace calls the programs that use a served cluster's kubeconfig.
const OutsideActor = "outside"
