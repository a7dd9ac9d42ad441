package scenarios

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/nodes"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

const (
	orchestratorActor = "cluster-version-operator"
	poolsActor        = "node-pools"
)

// processes are the two halves of the orchestrator.
type processes struct {
	orchestrator, pools process
	// own is the release that the orchestrator's process belongs to.
	own *payload.Release
	// pod is where the orchestrator runs, if the release deploys it. It is
	// podless while that pod is gone and no other has taken over.
	pod     types.UID
	podless bool
}

// process is a component that can be stopped and started again.
type process struct {
	name  string
	start func(*sim.Actor)
	actor *sim.Actor
	// outages counts the reasons for which it is down.
	outages int
}

func (p *process) begin(kernel *sim.Kernel, start func(*sim.Actor)) {
	if p.start = start; p.outages == 0 {
		p.launch(kernel)
	}
}

func (p *process) stop(kernel *sim.Kernel) {
	if p.outages++; p.actor != nil && p.actor.Alive() {
		kernel.Record(sim.Event{Actor: p.name, Verb: "Stopped"})
		p.actor.Kill()
	}
}

func (p *process) resume(kernel *sim.Kernel) {
	if p.outages--; p.outages == 0 && p.start != nil {
		p.launch(kernel)
	}
}

func (p *process) launch(kernel *sim.Kernel) {
	actor := kernel.NewActor(p.name)
	p.actor = actor
	actor.After(0, func() {
		kernel.Because(kernel.Record(sim.Event{Verb: "Started"}))
		p.start(actor)
	})
}

func (r *run) startPools() {
	if r.poolsReplaced() {
		r.agent.MarkNodes()
		return
	}
	r.processes.pools.begin(r.kernel, func(actor *sim.Actor) {
		connection := r.cluster.Connect(actor)
		nodes.Start(actor,
			nodes.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Watcher: connection, Machines: r.machines},
			nodes.Options{Replace: r.scenario.Cluster.Nodes == ReplaceNodes, DrainUntilEmpty: r.scenario.Cluster.DrainUntilEmpty, Seams: r.input.seams.Drain})
	})
}

func (r *run) startOrchestrator(own *payload.Release) {
	p := &r.processes
	p.own = own
	p.orchestrator.begin(r.kernel, func(actor *sim.Actor) {
		if accepted := r.releaseWithImage(r.clusterVersion().Status.Desired.Image); p.pod == "" && accepted != nil {
			p.own = accepted
		}
		orchestrator.Start(actor, orchestratorCluster(r.cluster.Connect(actor)), orchestrator.Options{
			Own: p.own, Releases: r.input.releases, OverridesWarnOnPatch: r.scenario.Cluster.OverridesWarnOnPatch, Seams: r.input.seams,
		})
	})
	kube.Pods.Watch(r.view, r.followOrchestratorPod)
}

// followOrchestratorPod ties the orchestrator to the pod that runs a release's
// own image, so that it restarts when it updates itself or is drained.
func (r *run) followOrchestratorPod(old, pod *corev1.Pod) {
	p := &r.processes
	if old != nil && old.UID == p.pod && !p.podless && (pod == nil || !kube.PodReady(pod)) {
		p.podless = true
		p.orchestrator.stop(r.kernel)
		// Another pod may have been waiting for the lease.
		for _, other := range kube.Pods.List(r.view, old.Namespace) {
			r.followOrchestratorPod(nil, other)
		}
	}
	if pod == nil || p.pod != "" && !p.podless || !kube.PodServing(pod) || pod.Labels["k8s-app"] != orchestratorActor {
		return
	}
	release := r.releaseWithImage(pod.Spec.Containers[0].Image)
	if release == nil {
		return
	}
	if !p.podless && release == p.own {
		p.pod = pod.UID
		return
	}
	if !p.podless {
		p.orchestrator.stop(r.kernel)
	}
	p.pod, p.podless, p.own = pod.UID, false, release
	p.orchestrator.resume(r.kernel)
}

func (r *run) releaseWithImage(image string) *payload.Release {
	if at := slices.IndexFunc(r.input.releases, func(release *payload.Release) bool { return release.Image == image }); at >= 0 {
		return r.input.releases[at]
	}
	return nil
}

func (r *run) restartable() []string {
	return slices.Concat([]string{orchestratorActor, poolsActor}, r.guestNames(), r.cluster.Components())
}

func (r *run) restart(name string, downtime time.Duration) error {
	all := []*process{&r.processes.orchestrator, &r.processes.pools}
	for _, g := range r.guests {
		all = append(all, &g.process)
	}
	for _, p := range all {
		if p.name == name {
			p.stop(r.kernel)
			r.kernel.NewActor("fault").After(downtime, func() { p.resume(r.kernel) })
			return nil
		}
	}
	return r.cluster.Restart(name, downtime)
}
