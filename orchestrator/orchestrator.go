// Package orchestrator updates a cluster from one release to the next, as
// OpenShift's cluster-version operator does, on a simulation kernel.
//
// An administrator asks for a release in the spec of the ClusterVersion. If the
// preconditions hold, the orchestrator puts it in force by writing it into the
// status. It then makes passes over the release's manifests, in run-level order,
// until one finds all applied and every operator at its new version, and from
// there on repairs what drifts.
//
// The stored ClusterVersion is the only record of which release is in force, so
// the process can be killed at any step and another started in its place.
package orchestrator

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// Cluster is how the orchestrator reaches a cluster.
type Cluster struct {
	Kubernetes kubernetes.Interface
	Dynamic    dynamic.Interface
	Mapper     meta.RESTMapper
	Watcher    api.Watcher
}

func (c Cluster) clients() merge.Clients {
	return merge.Clients{Kubernetes: c.Kubernetes, Dynamic: c.Dynamic, Mapper: c.Mapper}
}

// Options configures the orchestrator. The zero value works.
type Options struct {
	// Own is the release that the process came with. It is installed, with no
	// preconditions, on a cluster that has never had it or any of Releases in
	// force. If it is nil, such a cluster is left alone until an update is accepted.
	Own *payload.Release
	// Releases are those that spec.desiredUpdate can ask for, besides Own.
	Releases []*payload.Release
	// OverridesWarnOnPatch lets an update within a minor version start in spite of
	// unmanaged overrides, with a warning.
	OverridesWarnOnPatch bool
	// Seams puts known bugs back.
	Seams seams.Seams
}

// Start runs one process of the orchestrator as the actor, until that is killed.
// To restart it, call Start again with a new actor and its own clients.
func Start(actor *sim.Actor, cluster Cluster, options Options) {
	p := &process{actor: actor, kernel: actor.Kernel(), cluster: cluster, options: options.withDefaults()}
	w := newWorker(p)
	c := newController(p, w)
	cluster.Watcher.Watch(schema.GroupKind{}, func(key sim.Key) {
		if actor.Alive() {
			w.changed(key)
			c.changed(key)
		}
	})
	actor.Go(c.run)
	actor.Go(w.run)
}

// process is what the controller, which decides the release in force and writes
// status, shares with the worker, which applies that release.
type process struct {
	actor   *sim.Actor
	kernel  *sim.Kernel
	cluster Cluster
	options Options
}

var versionKey = sim.Key{Group: api.ClusterVersionKind.Group, Kind: api.ClusterVersionKind.Kind, Name: api.ClusterVersionName}

// record adds an event about the update as a whole to the trace.
func (p *process) record(verb, note string, cause sim.EventID) sim.EventID {
	return p.kernel.Record(sim.Event{Verb: verb, Key: versionKey, Note: note, Cause: cause})
}
