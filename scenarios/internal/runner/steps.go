package runner

import (
	"errors"
	"fmt"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/update"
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
	if fault.Actor = r.inPlaceOf(fault.Actor); r.served() && faults.Has(fault.Type, faults.OfProcess) && r.serving.server.Outside(fault.Actor) {
		r.warn(invariants.NotModelled, faults.Kind+"/"+string(fault.Type), "was left out: it cannot strike "+fault.Actor+", which is another program")
		return nil
	}
	return r.faults.Start(fault)
}
