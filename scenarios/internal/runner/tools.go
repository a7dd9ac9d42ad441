package runner

import (
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/scenarios/internal/update"
)

// chooseTools makes the updater and the node strategy that the scenario names.
// It is the only place in the runner that knows any of them.
func (r *run) chooseTools(env *update.Env) (err error) {
	if r.input.Snapshot != nil {
		openshift.AssessProspects(r.view, &r.result, r.warn)
	}
	if r.updater, err = openshift.NewUpdater(env); err != nil {
		return err
	}
	r.nodes, err = openshift.NewPools(env)
	return err
}
