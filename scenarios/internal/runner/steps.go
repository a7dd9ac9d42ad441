package runner

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/general"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// take does what a step says.
func (r *run) take(step format.Step) error {
	r.progress.Renew()
	for _, tool := range []update.Tool{r.updater, r.nodes} {
		if taken, err := tool.Take(step); taken {
			return err
		}
	}
	switch {
	case step.UpdateNodes:
		if r.scenario.Cluster.Nodes != format.LeaveNodes {
			r.nodes.UpdateAnew(fmt.Sprintf("step-%d", r.director.next+1))
		}
		return nil
	case step.Kubernetes != "":
		return r.moveControlPlane(step.Kubernetes)
	case step.Cordon != "":
		return r.admin.SetSpec("Node/"+step.Cordon, "unschedulable", true, "cordoned by hand")
	case step.Uncordon != "":
		return r.admin.SetSpec("Node/"+step.Uncordon, "unschedulable", false, "uncordoned by hand")
	case step.Patch != nil:
		return r.admin.Patch(*step.Patch, "")
	case step.Delete != "":
		return r.admin.Delete(step.Delete)
	case step.Fault != nil:
		return r.startFault(*step.Fault)
	case len(step.Apply) == 0:
		return errors.New("neither the scenario's updater nor its way of updating nodes has such a step")
	}
	for _, object := range step.Apply {
		if err := r.admin.Persist(func() error { return r.admin.Apply(manifest.Convert(object)) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) startFault(fault faults.Fault) error {
	if fault.Actor = r.inPlaceOf(fault.Actor); r.outOfReach(fault) {
		r.warn(invariants.NotModelled, faults.Kind+"/"+string(fault.Type), "was left out: it cannot strike "+fault.Actor+", which is another program")
		return nil
	}
	return r.faults.Start(fault)
}

// moveControlPlane changes the APIs that are served, at once.
func (r *run) moveControlPlane(version string) error {
	from, _ := kinds.ParseVersion(r.cluster.Kubernetes()) // the cluster runs it
	if err := r.cluster.SetKubernetes(version); err != nil {
		return err
	}
	to, _ := kinds.ParseVersion(version)
	if r.skew == nil {
		r.skew, r.kubelets = general.StartSkew(r.monitor, from.Release), from.Release
	}
	counts := r.machines.Counts()
	updated := counts.Rebooted+counts.Replaced > 0 && r.nodes.Outcome() == invariant.Completed
	if updated {
		r.kubelets = from.Release
	}
	event := r.kernel.Record(sim.Event{Verb: "ControlPlaneUpdated", Note: fmt.Sprintf("from Kubernetes %s to %s", from.Release, to.Release)})
	r.skew.Move(to.Release, event, func(node *corev1.Node) kinds.Release {
		if dumped, err := kinds.ParseVersion(node.Status.NodeInfo.KubeletVersion); err == nil && !updated && r.input.Snapshot != nil {
			return dumped.Release
		}
		return r.kubelets
	})
	return nil
}
