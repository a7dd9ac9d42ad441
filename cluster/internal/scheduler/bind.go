package scheduler

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

// bindTimeout is how long a pod holds its node while its claims are unbound.
const bindTimeout = 10 * time.Minute

// bindTo counts the pod on the node at once, so that the next attempt sees it
// there however late the view is.
func (s *scheduler) bindTo(a *attempt, n *node) {
	p := a.pod
	s.move(p, n)
	s.nominate(p, nil)
	if len(a.storage.unbound) == 0 {
		s.bind(p, false)
		return
	}
	if a.claimVolumes(n) != nil {
		s.forget(p)
		return
	}
	a.chosen = n
	s.queue.waitForClaims(a, provisioning)
	p.timer = s.env.After(bindTimeout, func() { s.forget(p) })
}

// claimVolumes tells the volume controller what was chosen.
func (a *attempt) claimVolumes(n *node) (err error) {
	volumes, _ := a.matchVolumes(n)
	for i, volume := range volumes {
		claim := a.storage.unbound[i].claim
		switch {
		case volume != nil && volume.Spec.ClaimRef == nil:
			_, err = control.Send(a.env, kube.Update, nodekit.Reserve(volume, claim), "reserved for claim "+claim.Namespace+"/"+claim.Name)
		case volume == nil && !volumehelpers.IsDelayBindingProvisioning(claim):
			next := *claim
			next.Annotations = maps.Clone(claim.Annotations)
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, volumehelpers.AnnSelectedNode, n.name)
			_, err = control.Send(a.env, kube.Update, &next, "wants a volume for node "+n.name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkClaims is called when a claim of a provisioning pod has changed.
func (a *attempt) checkClaims() {
	p, serial := a.pod, a.pod.serial
	a.env.After(attemptTime, func() {
		if p.serial != serial {
			return
		}
		now := &attempt{scheduler: a.scheduler, pod: p}
		switch obstacle := now.planStorage(); {
		case a.chosen.object == nil:
			a.forget(p)
		case obstacle == "" && len(now.storage.unbound) == 0:
			if a.queue.drop(p); allPass(now.storage.affinities, a.chosen) {
				a.bind(p, false)
			} else {
				a.forget(p)
			}
		case a.claimLost():
			a.forget(p)
		}
	})
}

func (a *attempt) claimLost() bool {
	for _, unbound := range a.storage.unbound {
		if claim := kube.Claims.Get(a.view, unbound.claim.Namespace, unbound.claim.Name); claim == nil || claim.UID != unbound.claim.UID {
			return true
		}
	}
	return false
}

// bind asks the server to put a pod on the node where it is counted. A request
// that fails may have worked, so the pod keeps its room until a read settles that.
func (s *scheduler) bind(p *pod, failedBefore bool) {
	if p.node == nil || p.object.Spec.NodeName != "" {
		return
	}
	latest, err := nodekit.Latest(s.env, kube.Pods, p.object)
	switch {
	case control.IgnoreNotFound(err) != nil:
		s.queue.failed(p)
		s.env.After(p.backoff, func() { s.bind(p, true) })
	case err != nil:
	case latest.Spec.NodeName != "":
		s.move(p, s.node(latest.Spec.NodeName))
	case failedBefore:
		s.forget(p)
	default:
		_, err := s.env.API.Write(kube.Request{
			Verb: kube.Bind, Kind: kube.Pods.GroupKind, Namespace: latest.Namespace, Name: latest.Name, Node: p.node.name, Note: "to node " + p.node.name,
		})
		if err != nil {
			s.bind(p, true)
		}
	}
}

// forget gives up a pod's node, and has it tried again.
func (s *scheduler) forget(p *pod) {
	s.queue.drop(p)
	s.move(p, nil)
	s.queue.failed(p)
	s.queue.add(p)
}
