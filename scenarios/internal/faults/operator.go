package faults

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/sim"
)

// Operators are those of a release, which report on themselves in conditions.
type Operators interface {
	// Has reports whether the cluster or any release has that operator.
	Has(name string) bool
	// Disturb makes an operator slower by a delay, or has it report a condition, until it is healed.
	Disturb(name string, delay time.Duration, condition metav1.Condition) (heal func())
}

// The faults of operators.
var (
	SlowOperator = define("slow-operator", record{
		fields: []string{"operator", "delay"}, needs: []string{"operator", "delay"}, inject: disturbOperator("", ""), reaches: reachesOperator,
	})
	DegradedOperator    = define("degraded-operator", conditionFault("Degraded", metav1.ConditionTrue))
	UnavailableOperator = define("unavailable-operator", conditionFault("Available", metav1.ConditionFalse))
	NotUpgradeable      = define("not-upgradeable", conditionFault("Upgradeable", metav1.ConditionFalse))
)

func conditionFault(condition string, status metav1.ConditionStatus) record {
	return record{fields: []string{"operator", "reason", "message"}, needs: []string{"operator"}, inject: disturbOperator(condition, status), reaches: reachesOperator}
}

func disturbOperator(condition string, status metav1.ConditionStatus) func(Targets, Fault) (func(), error) {
	return func(t Targets, f Fault) (func(), error) {
		if t.Operators == nil || !t.Operators.Has(f.Operator) {
			return nil, fmt.Errorf("no release has the ClusterOperator %s", f.Operator)
		}
		return t.Operators.Disturb(f.Operator, time.Duration(f.Delay), metav1.Condition{Type: condition, Status: status, Reason: f.Reason, Message: f.Message}), nil
	}
}

func reachesOperator(f Fault, scope Scope) bool {
	return f.stalls() && !scope.OfFields && slices.ContainsFunc(scope.Keys, func(key sim.Key) bool {
		return key.Kind == "ClusterVersion" || key.Kind == "ClusterOperator" && key.Name == f.Operator
	})
}
