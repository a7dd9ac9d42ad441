package openshift

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// Custom resources are read in place: converting each status update to its Go
// type would cost more than all else in this package.

// field returns the value at a path of an unstructured object or map, or nil.
func field(value any, path ...string) any {
	if object, ok := value.(*unstructured.Unstructured); ok && object != nil {
		value = object.Object
	}
	for _, name := range path {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value
}

func text(value any, path ...string) string {
	found, _ := field(value, path...).(string)
	return found
}

func list(value any, path ...string) []any {
	found, _ := field(value, path...).([]any)
	return found
}

func number(value any, path ...string) int {
	switch found := field(value, path...).(type) {
	case int64:
		return int(found)
	case float64:
		return int(found)
	}
	return 0
}

// condition is one of a custom resource's conditions. It is empty if absent.
type condition struct{ status, reason, message string }

const (
	isTrue  = "True"
	isFalse = "False"
)

func conditionOf(object kube.Object, conditionType string) condition {
	for _, c := range list(object, "status", "conditions") {
		if text(c, "type") == conditionType {
			return condition{text(c, "status"), text(c, "reason"), text(c, "message")}
		}
	}
	return condition{}
}

// account is the reason and message, to follow a statement of the condition.
func (c condition) account() string {
	if words := invariants.Joined(": ", c.reason, c.message); words != "" {
		return " (" + words + ")"
	}
	return ""
}
