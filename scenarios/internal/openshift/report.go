package openshift

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/admin"
)

var healthy = []api.Condition{
	{Type: api.Available, Status: metav1.ConditionTrue, Reason: "AsExpected"},
	{Type: api.Degraded, Status: metav1.ConditionFalse, Reason: "AsExpected"},
	{Type: api.Upgradeable, Status: metav1.ConditionTrue, Reason: "AsExpected"},
}

// report writes the operator's status. Conditions that came from a dump or an
// administrator stay as they are.
func (o *operator) report() error {
	live, exists := o.all.cluster.View().Get(operatorKind, "", o.name).(*unstructured.Unstructured)
	if !exists {
		return nil
	}
	old, _ := live.Object["status"].(fields)
	status := fields{}
	maps.Copy(status, old)
	conditions, _ := status["conditions"].([]any)
	conditions = slices.Clone(conditions)
	now := o.Actor.Kernel().Now()

	for _, condition := range healthy {
		missing := o.versions != nil && conditionIndex(conditions, condition.Type) < 0
		disturbed := slices.IndexFunc(o.disturbances, func(d *disturbance) bool { return d.Condition.Type == condition.Type })
		if disturbed >= 0 {
			conditions = withCondition(conditions, o.disturbances[disturbed].Condition, now)
		} else if missing || slices.Contains(o.healed, condition.Type) {
			conditions = withCondition(conditions, condition, now)
		}
	}
	note := "conditions changed"
	switch o.phase {
	case rollingOut, awaitingNodes:
		conditions = withCondition(conditions, api.Condition{Type: api.Progressing, Status: metav1.ConditionTrue, Reason: "Updating"}, now)
		note = "working towards " + o.all.release.Version
	case done:
		conditions = withCondition(conditions, api.Condition{Type: api.Progressing, Status: metav1.ConditionFalse, Reason: "AsExpected"}, now)
	case idle, awaitingWorkloads:
	}
	if len(conditions) > 0 {
		status["conditions"] = conditions
	}
	if o.versions != nil && !fieldpath.Equal(o.versions, old["versions"]) {
		status["versions"], note = o.versions, "reached its version"
	}
	if len(status) > 0 && !fieldpath.Equal(status, old) {
		updated := &unstructured.Unstructured{Object: maps.Clone(live.Object)}
		updated.Object["status"] = status
		if _, err := admin.Send(o.all.cluster, kube.UpdateStatus, updated, note); err != nil {
			return err
		}
	}
	o.healed = nil
	return nil
}

func conditionIndex(conditions []any, conditionType string) int {
	return slices.IndexFunc(conditions, func(each any) bool {
		condition, _ := each.(fields)
		return condition["type"] == conditionType
	})
}

func withCondition(conditions []any, condition api.Condition, now time.Time) []any {
	entry := fields{
		"type": condition.Type, "status": string(condition.Status),
		"reason": cmp.Or(condition.Reason, "SimulatedFault"), "lastTransitionTime": now.UTC().Format(time.RFC3339),
	}
	if condition.Message != "" {
		entry["message"] = condition.Message
	}
	at := conditionIndex(conditions, condition.Type)
	if at < 0 {
		return append(conditions, entry)
	}
	if previous := conditions[at].(fields); previous["status"] == entry["status"] {
		entry["lastTransitionTime"] = previous["lastTransitionTime"]
	}
	conditions[at] = entry
	return conditions
}
