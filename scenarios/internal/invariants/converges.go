package invariants

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/sim"
)

// converges holds when the release's objects end as a fresh install would make them.
func converges(j *judge) {
	watchUnmanaged(j)
	j.AtEnd(func() {
		t := j.updates.completed()
		if t == nil {
			return
		}
		if t.fresh() == nil {
			if t.freshErr != nil {
				j.report(finding{kind: NotChecked, warning: true, subject: versionKey.String(), message: "was not compared with a fresh install: " + t.freshErr.Error()})
			}
			return
		}
		for i := range t.tasks {
			task := &t.tasks[i]
			if kind := kindOf(task.Key); t.index[task.Key] == i && kind != versionKind && kind != operatorKind && j.updates.managed(task.Manifest) {
				compareObject(j, t, task)
			}
		}
		reportLeftovers(j, t)
	})
}

// watchUnmanaged catches a write to an object that an override leaves alone, as a fresh install would.
func watchUnmanaged(j *judge) {
	edited := j.began.at - raceWindow - 1
	j.updates.onVersion = append(j.updates.onVersion, func(old kube.Object, _ sim.EventID) {
		if !fieldpath.Equal(field(old, "spec", "overrides"), field(j.updates.version, "spec", "overrides")) {
			edited = j.now()
		}
	})
	j.OnRequest(func(exchange kube.Exchange) {
		key := exchange.Event.Key
		if len(exchange.Changes) > 0 && key != versionKey && j.updates.overridden(key) && orchestrates(exchange.Event.Actor) &&
			j.updates.manifestOf(key) != nil && j.now()-edited > raceWindow && !j.disturbed(edited-staleness, blindingFaults) {
			j.report(finding{
				subject: key.String(), topic: "unmanaged", causes: []sim.EventID{exchange.Event.ID},
				message: "was written by " + exchange.Event.Actor + ", although an override leaves it unmanaged",
				advice:  "The orchestrator must skip an unmanaged manifest whole, and not even create it ahead of its task.",
			})
		}
	})
}

func compareObject(j *judge, t *target, task *task) {
	live, fresh := j.get(task.Key), t.fresh().Get(kindOf(task.Key), task.Key.Namespace, task.Key.Name)
	f := finding{subject: task.Key.String(), causes: []sim.EventID{task.written}}
	f.since = j.sinceLatest(f.causes)
	if deletes(task.Manifest) {
		j.Checked(f.subject)
		if live != nil {
			f.message, f.advice = "is still there, although "+task.File+" deletes it", "Delete it by hand."
			if task.done || live.GetDeletionTimestamp() != nil {
				f.kind, f.warning = driftWarning, true
			}
			j.report(j.excused(f))
		}
		return
	}
	if fresh == nil {
		return
	}
	j.Checked(f.subject)
	if live == nil {
		f.message, f.advice = "does not exist, although "+task.File+" has it", "The orchestrator must apply every manifest that no override or capability leaves out."
		j.report(j.excused(f))
		return
	}
	var wrong, drifted []string
	for _, d := range fieldpath.Diff(essence(live), essence(fresh)) {
		d.Old, d.New = orEmpty(d.Old, live, d.Path), orEmpty(d.New, fresh, d.Path)
		switch verdict := judgeField(task.Manifest, live, fresh, d); {
		case verdict == ignored:
		case verdict == drifts || createOnly(task.Manifest):
			drifted = append(drifted, describeDifference(task.Key, d))
		default:
			wrong = append(wrong, describeDifference(task.Key, d))
		}
	}
	if len(drifted) > 0 {
		drift := f
		drift.kind, drift.warning, drift.message = driftWarning, true, "differs from a fresh install: "+listed(drifted)
		drift.advice = "An update does not remove or merge these fields. If that matters, edit the object, or delete it so that it is made again."
		if createOnly(task.Manifest) {
			drift.advice = "It is create-only, so an update never changes it. If that matters, edit the object, or delete it so that it is made again."
		}
		j.report(drift)
	}
	if len(wrong) > 0 {
		f.message = "differs from a fresh install: " + listed(wrong)
		f.advice = "An update must bring these fields to what " + task.File + " says. To repair a cluster, delete the object: it is made again, clean."
		j.report(j.excused(f))
	}
	if w := j.census.byKey[task.Key]; w != nil && !createOnly(task.Manifest) && !j.churning(w) && unfinished(w) != "" {
		rollout := j.diagnoseRollout(w)
		rollout.topic, rollout.warning = "rollout", w.old && !w.wholeAtStart
		j.report(j.excused(rollout))
	}
}

// essence is an object without its status and the server's metadata. It shares all else.
func essence(object kube.Object) any {
	if live, ok := object.(*unstructured.Unstructured); ok {
		fields := make(map[string]any, len(live.Object))
		for name, value := range live.Object { // any order
			if name != "status" && name != "apiVersion" {
				fields[name] = value
			}
		}
		metadata := map[string]any{}
		for _, name := range [...]string{"labels", "annotations"} {
			metadata[name], _ = field(live, "metadata", name).(map[string]any)
		}
		fields["metadata"] = metadata
		return fields
	}
	copied := reflect.New(reflect.TypeOf(object).Elem())
	copied.Elem().Set(reflect.ValueOf(object).Elem())
	if status := copied.Elem().FieldByName("Status"); status.IsValid() {
		status.SetZero()
	}
	*copied.Elem().FieldByName("ObjectMeta").Addr().Interface().(*metav1.ObjectMeta) = metav1.ObjectMeta{Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
	return copied.Interface()
}

// orEmpty tells a key whose value is empty, as those of a node selector often are, from an absent one.
func orEmpty(value string, object kube.Object, path string) string {
	if value != "" {
		return value
	}
	has := func(parent string, values map[string]string) bool {
		before, key, _ := strings.Cut(path, parent)
		_, present := values[strings.Trim(key, ".[]")]
		return present && key != "" && (before == "" || parent[0] == '.')
	}
	found := has("metadata.labels", object.GetLabels()) || has("metadata.annotations", object.GetAnnotations())
	if t := kube.TemplateOf(object); t != nil {
		found = found || has(".nodeSelector", t.Spec.NodeSelector) || has(".template.metadata.labels", t.Labels) || has(".template.metadata.annotations", t.Annotations)
	} else if configMap, ok := object.(*corev1.ConfigMap); ok {
		found = found || has("data", configMap.Data)
	}
	if found {
		return `""`
	}
	return ""
}

// describeDifference gives the values too, unless they are long or may be secret.
func describeDifference(key sim.Key, d fieldpath.Difference) string {
	const longest = 80
	secret := key.Kind == kube.Secrets.Kind && !strings.HasPrefix(d.Path, "metadata.labels") ||
		strings.Contains(strings.ToLower(d.Path+d.Old+d.New), "env")
	shown := !secret && len(d.Old) <= longest && len(d.New) <= longest && !strings.Contains(d.Old+d.New, "\n")
	switch {
	case d.New == "" && shown:
		return fmt.Sprintf("%s (%s) is left over", d.Path, d.Old)
	case d.New == "":
		return d.Path + " is left over"
	case d.Old == "" && shown:
		return fmt.Sprintf("%s (%s) is missing", d.Path, d.New)
	case d.Old == "":
		return d.Path + " is missing"
	case shown:
		return fmt.Sprintf("%s is %s instead of %s", d.Path, d.Old, d.New)
	}
	return d.Path + " has another value"
}

// reportLeftovers warns of the objects of earlier releases that the target omits.
func reportLeftovers(j *judge, t *target) {
	seen := map[sim.Key]bool{}
	for _, release := range slices.Backward(j.updates.earlier) {
		for _, m := range release.Manifests {
			if _, kept := t.index[m.Key]; kept || seen[m.Key] || deletes(m) || j.get(m.Key) == nil {
				continue
			}
			seen[m.Key] = true
			j.report(finding{
				kind: driftWarning, warning: true, subject: m.Key.String(),
				message: fmt.Sprintf("is left behind: %s had it, and %s does not", m.File, t.name()),
				advice:  "An update never removes what a release only omits. Delete it by hand, or ship it with the annotation release.openshift.io/delete.",
			})
		}
	}
}

// differingFields names the fields in which a write differed from the stored object.
func differingFields(stored, sent kube.Object) []string {
	return slices.DeleteFunc(fieldpath.Paths(stored, sent), isBookkeeping)
}

func isBookkeeping(path string) bool {
	return under(path, "status") || path == "apiVersion" || path == "kind" || isServerMetadata(path)
}

func isServerMetadata(path string) bool {
	return under(path, "metadata.resourceVersion", "metadata.generation", "metadata.uid", "metadata.creationTimestamp", "metadata.managedFields")
}
