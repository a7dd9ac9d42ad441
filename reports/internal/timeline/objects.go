package timeline

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// notable is a condition in the status that is worth drawing.
type notable struct {
	condition string
	status    metav1.ConditionStatus
	state     string
}

var notables = []notable{
	{api.Progressing, metav1.ConditionTrue, "progressing"},
	{api.Upgradeable, metav1.ConditionFalse, "not upgradeable"},
	{api.ReleaseAccepted, metav1.ConditionFalse, "refused"},
	{api.Degraded, metav1.ConditionTrue, "degraded"},
	{api.Failing, metav1.ConditionTrue, "failing"},
	{api.Available, metav1.ConditionFalse, "unavailable"},
}

// in reports whether the object is in that state, and what it says of it.
func (n notable) in(object kube.Object) (holds bool, text string) {
	for _, condition := range statusList(object, "conditions") {
		if condition["type"] == n.condition && condition["status"] == string(n.status) {
			reason, _ := condition["reason"].(string)
			message, _ := condition["message"].(string)
			return true, redact.Message(cmp.Or(message, reason))
		}
	}
	return false, ""
}

func statusList(object kube.Object, field string) (entries []map[string]any) {
	content, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(content.Object, "status", field)
	list, _ := value.([]any)
	for _, entry := range list {
		if entry, ok := entry.(map[string]any); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

// versionChanged gives each condition a lane, since their messages are the point.
func (r *Recorder) versionChanged(at float64, change kube.Change) {
	for _, n := range notables {
		name := n.condition + "=" + string(n.status)
		if holds, text := n.in(change.New); holds || r.lanes.byName[[2]string{string(Version), name}] != nil {
			r.lanes.get(Version, name).set(at, n.state, holds, text)
		}
	}
}

func (r *Recorder) operatorChanged(event sim.Event, change kube.Change) {
	lane := r.lanes.get(Operators, kube.KeyOf(change.Latest()).String())
	for _, n := range notables {
		holds, text := n.in(change.New)
		lane.set(seconds(event.At), n.state, holds, text)
	}
	if versions := versionsOf(change.New); versions != "" && versions != versionsOf(change.Old) {
		event.Verb, event.Note = "reports its version in", versions
		lane.mark(event, Notice, "")
	}
}

func versionsOf(operator kube.Object) string {
	var versions []string
	for _, entry := range statusList(operator, "versions") {
		versions = append(versions, fmt.Sprint(entry["name"], " ", entry["version"]))
	}
	return strings.Join(versions, ", ")
}

func (r *Recorder) nodeChanged(at float64, change kube.Change) {
	lane := r.lanes.get(Nodes, kube.KeyOf(change.Latest()).String())
	node, there := change.New.(*corev1.Node)
	lane.set(at, "cordoned", there && node.Spec.Unschedulable, "")
	lane.set(at, "not ready", there && !kube.NodeReady(node), "")
	lane.set(at, "gone", !there, "")
}
