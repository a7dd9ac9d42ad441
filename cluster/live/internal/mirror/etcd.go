package mirror

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// oddFolders are the built-in resources that etcd does not hold under their own name.
var oddFolders = map[string]string{
	"nodes": "minions", "services": "services/specs", "endpoints": "services/endpoints", "ingresses": "ingress",
	"replicationcontrollers": "controllers", "customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions",
}

func etcdKey(kind *kinds.Kind, namespace, name string) []byte {
	folder := cmp.Or(oddFolders[kind.Resource], kind.Resource)
	if kind.Custom() {
		folder = kind.Group + "/" + kind.Resource
	}
	return []byte(path.Join("/registry", folder, namespace) + "/" + name)
}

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
	kind := m.Kinds.Versions(kube.KindOf(object))[0]
	object = objects.Shallow(object)
	object.SetResourceVersion("")
	if ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) > 0 {
		// The wall clock must not end a grace period.
		object.SetDeletionTimestamp(new(metav1.NewTime(time.Now().AddDate(1, 0, 0))))
	}
	if kind.GroupKind() == kube.CRDs {
		disarm(object)
	}
	value, err := json.Marshal(object)
	if err != nil {
		return err
	}
	m.versions[kube.KeyOf(object)], err = m.callEtcd("put", map[string][]byte{
		"key": etcdKey(kind, object.GetNamespace(), object.GetName()), "value": value,
	})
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
	_, err := m.callEtcd("deleterange", map[string][]byte{"key": etcdKey(kind, namespace, name)})
	return err
}

// callEtcd uses etcd's JSON gateway, and returns the revision after the call.
func (m *mirror) callEtcd(operation string, arguments map[string][]byte) (revision string, err error) {
	body, err := json.Marshal(arguments)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequest(http.MethodPost, m.plane.Etcd+"/v3/kv/"+operation, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	code, body, err := exchange(m.etcd, request)
	if err != nil {
		return "", err
	}
	var answer struct{ Header struct{ Revision string } }
	if code != http.StatusOK || json.Unmarshal(body, &answer) != nil {
		return "", fmt.Errorf("etcd refused to %s %s: %.200s", operation, arguments["key"], body)
	}
	return answer.Header.Revision, nil
}
