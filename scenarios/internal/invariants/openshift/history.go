package openshift

import (
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
)

// rewritten says how a write of the ClusterVersion's status falsifies its past, if it does.
func rewritten(old, version kube.Object) string {
	history := list(version, "status", "history")
	for _, was := range list(old, "status", "history") {
		at := slices.IndexFunc(history, func(entry any) bool {
			return text(entry, "image") == text(was, "image") && text(entry, "startedTime") == text(was, "startedTime")
		})
		switch state := text(was, "state"); {
		case at < 0:
		case field(was, "completionTime") != nil && (text(history[at], "state") != state || field(history[at], "completionTime") != field(was, "completionTime")):
			return "changed the closed history entry of " + text(was, "version")
		case at > 0 && state != string(api.CompletedUpdate) && text(history[at], "state") == string(api.CompletedUpdate):
			return "marked " + text(was, "version") + " as Completed when another update took its place"
		}
	}
	conditions := list(version, "status", "conditions")
	for _, was := range list(old, "status", "conditions") {
		conditionType := text(was, "type")
		at := slices.IndexFunc(conditions, func(c any) bool { return text(c, "type") == conditionType })
		if at >= 0 && text(conditions[at], "status") == text(was, "status") && text(was, "lastTransitionTime") != "" &&
			text(conditions[at], "lastTransitionTime") != text(was, "lastTransitionTime") {
			return "moved the lastTransitionTime of " + conditionType + ", whose status had not changed"
		}
	}
	return ""
}
