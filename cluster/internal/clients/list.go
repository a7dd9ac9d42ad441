package clients

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
)

// Selection is the objects that a list or a watch is about.
type Selection struct {
	Kind      *kinds.Kind
	namespace string
	byLabel   labels.Selector
	byField   fields.Selector
}

// Select checks the selectors of a list or a watch.
func Select(kind *kinds.Kind, namespace string, options metav1.ListOptions) (Selection, error) {
	byLabel, labelErr := labels.Parse(options.LabelSelector)
	byField, fieldErr := fields.ParseSelector(options.FieldSelector)
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return Selection{}, apierrors.NewBadRequest(err.Error())
	}
	for _, requirement := range byField.Requirements() {
		if !selectable(kind, requirement.Field) {
			return Selection{}, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	if !kind.Is(kinds.Namespaced) {
		namespace = ""
	}
	return Selection{kind, namespace, byLabel, byField}, nil
}

// Has reports whether an object is selected. Nil is not.
func (s Selection) Has(object kube.Object) bool {
	return object != nil && (s.namespace == "" || object.GetNamespace() == s.namespace) && s.byField.Matches(objectFields{object}) &&
		(s.byLabel.Empty() || s.byLabel.Matches(labels.Set(object.GetLabels())))
}

// Stored returns the selected objects as they are stored, from the narrowest index.
func (g *Gateway) Stored(s Selection) ([]kube.Object, error) {
	if err := g.Session.AdmitRead(s.Kind); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(g.candidates(s.Kind.Storage(), s.namespace, s.byLabel, s.byField), func(object kube.Object) bool { return !s.Has(object) }), nil
}

func (g *Gateway) list(resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) (*kinds.Kind, []kube.Object, error) {
	kind, err := g.Session.Kinds().ByResource(resource)
	if err != nil {
		return nil, nil, err
	}
	selected, err := Select(kind, namespace, options)
	if err != nil {
		return nil, nil, err
	}
	found, err := g.Stored(selected)
	for i := 0; err == nil && i < len(found); i++ {
		found[i], err = g.InVersion(kind, found[i])
	}
	return kind, found, err
}

func (g *Gateway) candidates(kind *kinds.Kind, namespace string, byLabel labels.Selector, byField fields.Selector) []kube.Object {
	if node, exact := byField.RequiresExactMatch("spec.nodeName"); exact {
		return g.View.OnNode(node)
	}
	requirements, _ := byLabel.Requirements()
	for _, requirement := range requirements {
		if requirement.Operator() == selection.Equals && (namespace != "" || !kind.Is(kinds.Namespaced)) {
			exact := map[string]string{requirement.Key(): requirement.ValuesUnsorted()[0]}
			return g.View.Select(kind.GroupKind(), namespace, &metav1.LabelSelector{MatchLabels: exact})
		}
	}
	return g.View.List(kind.GroupKind(), namespace)
}

// DeleteAll deletes the selected objects one by one, and returns them.
func (g *Gateway) DeleteAll(selected Selection, how metav1.DeleteOptions) ([]kube.Object, error) {
	found, err := g.Stored(selected)
	for _, object := range found {
		doomed := Call{Verb: kube.Delete, Namespace: object.GetNamespace(), Name: object.GetName(), DeleteOptions: how}
		if _, err := g.Do(selected.Kind, doomed); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return found, err
}

func (g *Gateway) deleteAll(resource schema.GroupVersionResource, namespace string, how metav1.DeleteOptions, which metav1.ListOptions) error {
	kind, err := g.Session.Kinds().ByResource(resource)
	if err != nil {
		return err
	}
	selected, err := Select(kind, namespace, which)
	if err == nil {
		_, err = g.DeleteAll(selected, how)
	}
	return err
}
