package orchestrator

import (
	"fmt"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/precondition"
)

// Refusals says why an unforced update from the ClusterVersion's current version
// to target would be refused, and is empty if it would be accepted. Each entry
// reads "HOLDER (REASON): MESSAGE", where the holder is the object in the way.
// An Upgradeable=False condition on the ClusterVersion is taken at its word.
func Refusals(cv *api.ClusterVersion, operators []*api.ClusterOperator, target string) []string {
	if target == cv.Status.Desired.Version {
		return nil
	}
	objections := precondition.WithInherited(cv, precondition.Objections(cv, precondition.Cluster{Operators: operators}))
	options := Options{}.withDefaults()
	var refusals []string
	for _, finding := range precondition.Check(cv, objections, target, precondition.Options{Seams: &options.Seams.Sync}) {
		if !finding.Blocks {
			continue
		}
		for _, cause := range finding.Causes {
			refusals = append(refusals, fmt.Sprintf("%s (%s): %s", cause.Holder, cause.Reason, cause.Message))
		}
	}
	return refusals
}
