package served

import (
	"cmp"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
)

// recodeRevisions writes the template of each DaemonSet and StatefulSet as the
// real controllers would. They compare bytes, and would replace every pod for
// the order of keys, or for the defaults of the version that a dump came from.
func (s *Server) recodeRevisions() error {
	view := s.state.View
	for _, owner := range slices.Concat(view.List(kube.DaemonSets.GroupKind, ""), view.List(kube.StatefulSets.GroupKind, "")) {
		revisions := kube.ControllerRevisions.Owned(view, owner.GetUID())
		if len(revisions) == 0 || !observed(owner) {
			continue
		}
		newest := *slices.MaxFunc(revisions, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
		data, err := revisionData(kube.TemplateOf(owner))
		if err != nil {
			return err
		}
		newest.Data = runtime.RawExtension{Raw: data}
		if _, err := s.cluster.Write(kube.Request{Verb: kube.Restore, Object: &newest, Note: "encoded as the real controller does"}); err != nil {
			return err
		}
	}
	return nil
}

// observed reports whether a workload's newest revision is that of its template.
func observed(owner kube.Object) bool {
	if set, ok := owner.(*appsv1.DaemonSet); ok {
		return set.Status.ObservedGeneration == set.Generation
	}
	return owner.(*appsv1.StatefulSet).Status.ObservedGeneration == owner.GetGeneration()
}

func revisionData(template *corev1.PodTemplateSpec) ([]byte, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return nil, err
	}
	content["$patch"] = "replace"
	return json.Marshal(map[string]map[string]any{"spec": {"template": content}})
}
