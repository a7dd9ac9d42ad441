package openshift

import (
	"fmt"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// AssessProspects adds to a result the version of an imported cluster, and which
// updates its ClusterVersion would accept.
func AssessProspects(view kube.View, result *format.Result, warn invariants.Warn) {
	version := new(parsedVersion).in(view)
	result.From = version.Status.Desired.Version
	current, err := semver.Parse(version.Status.Desired.Version)
	if err != nil {
		return
	}
	var operators []*api.ClusterOperator
	for _, object := range view.List(api.ClusterOperatorKind.GroupKind(), "") {
		// What a malformed object has of the right type is all there is to go by.
		operator, _ := convert.From[api.ClusterOperator](object.(*unstructured.Unstructured))
		operators = append(operators, operator)
	}
	for _, prospect := range []format.Prospect{
		{Update: "patch", Version: fmt.Sprintf("%d.%d.%d", current.Major, current.Minor, current.Patch+1)},
		{Update: "minor", Version: fmt.Sprintf("%d.%d.0", current.Major, current.Minor+1)},
	} {
		prospect.HeldBy = orchestrator.Refusals(version, operators, prospect.Version)
		prospect.Accepted = len(prospect.HeldBy) == 0
		result.Prospects = append(result.Prospects, prospect)
	}
	warn(invariants.Assumed, versionSubject, "workloads that operators manage are drained, but not rolled to new versions")
}
