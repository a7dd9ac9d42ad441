package mirror

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live/internal/etcd"
)

// impose has the memory back end decide, and makes its changes in the server.
func (m *mirror) impose(r *backend.Request) ([]kube.Change, error) {
	changes, err := m.model.Decide(r)
	for _, change := range changes {
		switch {
		case change.Kind == apiServices: // the server would dial it
		case change.New != nil:
			err = m.put(change.New)
		default:
			delete(m.versions, kube.KeyOf(change.Old))
			err = m.erase(m.Kinds.Versions(change.Kind)[0], change.Old.GetNamespace(), change.Old.GetName())
		}
		if err != nil {
			return nil, err
		}
	}
	return changes, err
}

// put writes an object into etcd, from where the server reads JSON as readily
// as its own format.
func (m *mirror) put(object kube.Object) error {
	object = objects.Shallow(object)
	if ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) > 0 {
		// The wall clock must not end a grace period.
		object.SetDeletionTimestamp(new(metav1.NewTime(time.Now().AddDate(1, 0, 0))))
	}
	switch kube.KindOf(object) {
	case kube.CRDs:
		disarm(object)
	case bindingKind:
		spareProbes(object)
	}
	return m.store(object)
}

// store is put for a copy that needs no more changes.
func (m *mirror) store(object kube.Object) error {
	kind := m.Kinds.Versions(kube.KindOf(object))[0]
	object.SetResourceVersion("")
	value, err := json.Marshal(object)
	if err != nil {
		return err
	}
	revision, err := m.plane.Etcd.Put(etcd.Key(kind, object.GetNamespace(), object.GetName()), value)
	m.versions[kube.KeyOf(object)] = strconv.FormatInt(revision, 10)
	return err
}

// disarm leaves the server nothing to do about a CRD: no webhook to dial, no
// objects to clean up, and no reason to hold back the first create, as it does
// for two seconds after establishing one.
func disarm(crd kube.Object) {
	content := objects.Content(crd)
	spec, status := maps.Clone(objects.Map(content, "spec")), maps.Clone(objects.Map(content, "status"))
	spec["conversion"] = map[string]any{"strategy": "None"}
	var conditions []any
	for _, condition := range objects.Maps(status, "conditions") {
		condition = maps.Clone(condition)
		condition["lastTransitionTime"] = "2000-01-01T00:00:00Z"
		conditions = append(conditions, condition)
	}
	if status != nil {
		status["conditions"] = conditions
	}
	content["spec"], content["status"] = spec, status
	crd.SetDeletionTimestamp(nil)
}

func (m *mirror) erase(kind *kinds.Kind, namespace, name string) error {
	if kind.GroupKind() == kube.Namespaces.GroupKind && name == probeName {
		return fmt.Errorf("the namespace %s is reserved", probeName)
	}
	_, err := m.plane.Etcd.Delete(etcd.Key(kind, namespace, name))
	return err
}
