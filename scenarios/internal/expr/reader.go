package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// subject names an object. With no name, it stands for all of a kind in a
// namespace, or in the cluster.
type subject struct{ kind, namespace, name string }

func parseSubject(text string) (subject, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return subject{}, fmt.Errorf("%q does not name an object: write Kind/namespace/name, or Kind/name", text)
	}
	if len(parts) == 2 {
		return subject{parts[0], "", parts[1]}, nil
	}
	return subject{parts[0], parts[1], parts[2]}, nil
}

func (s subject) String() string {
	if s.namespace == "" {
		return s.kind + "/" + s.name
	}
	return s.kind + "/" + s.namespace + "/" + s.name
}

// reader answers the functions of one condition, and notes what they read.
type reader struct {
	cost uint64
	view kube.View
	read map[subject]bool
	// listed counts the objects that lists gave. CEL's own cost does not.
	listed int
	// converted holds the objects that this evaluation saw, and earlier those
	// of the one before. Stored objects never change.
	converted, earlier map[kube.Object]map[string]any
	// created counts the creations of each object that has changed. It is nil
	// unless the condition asks.
	created map[subject]int64
}

func (r *reader) begin() {
	r.read, r.listed = map[subject]bool{}, 0
	r.earlier, r.converted = r.converted, map[kube.Object]map[string]any{}
}

// notice takes in a change, and says whether the last evaluation depends on it.
func (r *reader) notice(change kube.Change) bool {
	object := change.Latest()
	changed := subject{change.Kind.Kind, object.GetNamespace(), object.GetName()}
	if r.created != nil {
		count := r.created[changed]
		if change.Old == nil {
			count++
		}
		r.created[changed] = count
	}
	return r.read[changed] || r.read[subject{changed.kind, changed.namespace, ""}] || r.read[subject{kind: changed.kind}]
}

// builtInKinds has the names of the kinds that need no definition.
var builtInKinds = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{kube.CRDs.Kind: true, "APIService": true}
	for kind := range scheme.Scheme.AllKnownTypes() { // any order
		names[kind.Kind] = true
	}
	return names
})

// kindsNamed returns the kinds of that name that have objects, built-in ones
// first. OpenShift, for one, has a Node of its own.
func (r *reader) kindsNamed(name string) (builtIn, custom []schema.GroupKind) {
	for _, kind := range r.view.Kinds() {
		switch {
		case kind.Kind != name:
		case scheme.Scheme.IsGroupRegistered(kind.Group):
			builtIn = append(builtIn, kind)
		default:
			custom = append(custom, kind)
		}
	}
	return builtIn, custom
}

// known keeps a misspelt kind from passing for one that has no objects.
func (r *reader) known(kind string) error {
	if builtIn, custom := r.kindsNamed(kind); builtInKinds()[kind] || len(builtIn)+len(custom) > 0 {
		return nil
	}
	r.read[subject{kind: kube.CRDs.Kind}] = true
	for _, object := range r.view.List(kube.CRDs, "") {
		if crd, ok := object.(*unstructured.Unstructured); ok {
			if defined, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind"); defined == kind {
				return nil
			}
		}
	}
	return fmt.Errorf("kind %q %w", kind, ErrMissing)
}

func (r *reader) get(s subject) (kube.Object, error) {
	r.read[s] = true
	for _, kind := range slices.Concat(r.kindsNamed(s.kind)) {
		if object := r.view.Get(kind, s.namespace, s.name); object != nil {
			return object, nil
		}
	}
	return nil, fmt.Errorf("%s %w", s, ErrMissing)
}

func (r *reader) content(object kube.Object) (map[string]any, error) {
	content := r.converted[object]
	if content == nil {
		content = r.earlier[object]
	}
	if content == nil {
		var err error
		if content, err = convert.Content(object); err != nil {
			return nil, err
		}
	}
	r.converted[object] = content
	return content, nil
}

func (r *reader) contents(objects []kube.Object) (contents []any, err error) {
	contents = make([]any, len(objects))
	for i, object := range objects {
		if contents[i], err = r.content(object); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (r *reader) charge(objects []kube.Object) ([]kube.Object, error) {
	if r.listed += len(objects); r.listed > costLimit {
		return nil, errors.New("cost limit exceeded: the condition lists too many objects")
	}
	return objects, nil
}

func (r *reader) object(s subject) (map[string]any, error) {
	object, err := r.get(s)
	if err != nil {
		return nil, err
	}
	return r.content(object)
}

func (r *reader) exists(s subject) (bool, error) {
	if _, err := r.get(s); err == nil {
		return true, nil
	}
	return false, r.known(s.kind)
}

func (r *reader) list(kind, namespace string) ([]any, error) {
	r.read[subject{kind: kind, namespace: namespace}] = true
	kinds, custom := r.kindsNamed(kind)
	if len(kinds) == 0 {
		kinds = custom
	}
	var objects []kube.Object
	for _, kind := range kinds {
		objects = append(objects, r.view.List(kind, namespace)...)
	}
	if len(objects) == 0 {
		// Whatever is said of all of nothing is true, so rule out a misspelling.
		if err := r.known(kind); err != nil {
			return nil, err
		}
		if namespace != "" {
			if _, err := r.get(subject{kind: kube.Namespaces.Kind, name: namespace}); err != nil {
				return nil, err
			}
		}
	}
	objects, err := r.charge(objects)
	if err != nil {
		return nil, err
	}
	return r.contents(objects)
}

// selected returns the pods of a workload, Service or budget. A pod is its own.
func (r *reader) selected(s subject) ([]kube.Object, error) {
	object, err := r.get(s)
	if err != nil {
		return nil, err
	}
	if _, isPod := object.(*corev1.Pod); isPod {
		return []kube.Object{object}, nil
	}
	selector := kube.SelectorOf(object)
	if selector == nil {
		return nil, fmt.Errorf("%s selects no pods: name a workload, a Service, a budget or a pod", s)
	}
	r.read[subject{kind: kube.Pods.Kind, namespace: s.namespace}] = true
	return r.charge(r.view.Select(kube.Pods.GroupKind, s.namespace, selector))
}

func (r *reader) pods(s subject) ([]any, error) {
	pods, err := r.selected(s)
	if err != nil {
		return nil, err
	}
	return r.contents(pods)
}

func (r *reader) ready(s subject) (count int64, err error) {
	pods, err := r.selected(s)
	for _, pod := range pods {
		if kube.PodServing(pod.(*corev1.Pod)) {
			count++
		}
	}
	return count, err
}

func (r *reader) creations(s subject) (int64, error) {
	_, err := r.get(s)
	if count, existed := r.created[s]; existed {
		return count, nil
	}
	return 0, err
}

func (r *reader) condition(s subject, conditionType string) (map[string]string, error) {
	content, err := r.object(s)
	if err != nil {
		return nil, err
	}
	found, _, _ := unstructured.NestedFieldNoCopy(content, "status", "conditions")
	conditions, _ := found.([]any)
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == conditionType {
			result := map[string]string{}
			for _, field := range [...]string{"type", "status", "reason", "message", "lastTransitionTime"} {
				result[field], _ = condition[field].(string)
			}
			return result, nil
		}
	}
	return nil, fmt.Errorf("condition %s of %s %w", conditionType, s, ErrMissing)
}
