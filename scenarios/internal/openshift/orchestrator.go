package openshift

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// OrchestratorActor is what the trace and faults call the orchestrator.
const OrchestratorActor = "cluster-version-operator"

type orchestratorProcess struct {
	*process.Process
	// own is the release that the process belongs to.
	own *payload.Release
	// pod is where the orchestrator runs, if the release deploys it. It is
	// podless while that pod is gone and no other has taken over.
	pod     types.UID
	podless bool
}

func (u *Updater) startOrchestrator(own *payload.Release) {
	p := &u.orchestrator
	p.own = own
	p.Start(func(actor *sim.Actor) {
		if accepted := u.releaseWithImage(u.clusterVersion().Status.Desired.Image); p.pod == "" && accepted != nil {
			p.own = accepted
		}
		orchestrator.Start(actor, orchestratorCluster(u.Cluster.ConnectShared(actor)), orchestrator.Options{
			Own: p.own, Releases: u.Input.Releases, OverridesWarnOnPatch: u.Scenario.Cluster.OverridesWarnOnPatch, Seams: u.Input.Seams,
		})
	})
	kube.Pods.Watch(u.Cluster.View(), u.followOrchestratorPod)
}

// followOrchestratorPod ties the orchestrator to the pod that runs a release's
// own image, so that it restarts when it updates itself or is drained.
func (u *Updater) followOrchestratorPod(old, pod *corev1.Pod) {
	p := &u.orchestrator
	if old != nil && old.UID == p.pod && !p.podless && (pod == nil || !kube.PodReady(pod)) {
		p.podless = true
		p.Stop()
		// Another pod may have been waiting for the lease.
		for _, other := range kube.Pods.List(u.Cluster.View(), old.Namespace) {
			u.followOrchestratorPod(nil, other)
		}
	}
	if pod == nil || p.pod != "" && !p.podless || !kube.PodServing(pod) || pod.Labels["k8s-app"] != OrchestratorActor {
		return
	}
	release := u.releaseWithImage(pod.Spec.Containers[0].Image)
	if release == nil {
		return
	}
	if !p.podless && release == p.own {
		p.pod = pod.UID
		return
	}
	if !p.podless {
		p.Stop()
	}
	p.pod, p.podless, p.own = pod.UID, false, release
	p.Resume()
}

func (u *Updater) releaseWithImage(image string) *payload.Release {
	if at := slices.IndexFunc(u.Input.Releases, func(release *payload.Release) bool { return release.Image == image }); at >= 0 {
		return u.Input.Releases[at]
	}
	return nil
}

func orchestratorCluster(connection *cluster.Connection) orchestrator.Cluster {
	return orchestrator.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Mapper: connection.Mapper, Watcher: connection}
}
