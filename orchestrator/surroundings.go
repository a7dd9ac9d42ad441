package orchestrator

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/precondition"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

var (
	gatesKey = sim.Key{Kind: "ConfigMap", Namespace: "openshift-config-managed", Name: "admin-gates"}
	acksKey  = sim.Key{Kind: "ConfigMap", Namespace: "openshift-config", Name: "admin-acks"}
)

// surroundings caches the objects that bear on Upgradeable. Each is read again
// after it changes, and none is handed out until all have been.
type surroundings struct {
	cluster Cluster

	listed bool
	// operators are in the order of their names.
	operators []*api.ClusterOperator
	// unread lists the objects that have changed since they were read.
	unread      []sim.Key
	gates, acks map[string]string
	// deleting lists the manifests whose objects were deleted and are not yet gone.
	deleting []*payload.Manifest

	// operatorMoved is called when an operator's versions or health have changed.
	operatorMoved func()
}

func isOperator(key sim.Key) bool {
	return key.Kind == api.ClusterOperatorKind.Kind && key.Group == api.ClusterOperatorKind.Group
}

// missing reports whether an object, or its whole kind, does not exist.
func missing(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// changed takes note of a change, and reports whether it may matter.
func (s *surroundings) changed(key sim.Key) bool {
	matters := isOperator(key) || key == gatesKey || key == acksKey
	for _, m := range s.deleting {
		// A manifest's namespace may be absent, or set on a cluster-scoped object.
		if m.Key.Name == key.Name && m.Key.Kind == key.Kind {
			s.markUnread(m.Key)
			matters = true
		}
	}
	if matters {
		s.markUnread(key)
	}
	return matters
}

func (s *surroundings) markUnread(key sim.Key) {
	if !slices.Contains(s.unread, key) {
		s.unread = append(s.unread, key)
	}
}

// current reads what has changed and returns the whole.
func (s *surroundings) current() (precondition.Cluster, error) {
	var errs []error
	if !s.listed {
		errs = append(errs, s.listOperators())
	}
	s.unread = slices.DeleteFunc(s.unread, func(key sim.Key) bool {
		err := s.read(key)
		errs = append(errs, err)
		return err == nil
	})
	if first := slices.IndexFunc(errs, func(err error) bool { return err != nil }); first >= 0 {
		return precondition.Cluster{}, errs[first]
	}
	cluster := precondition.Cluster{Operators: slices.Clone(s.operators), Gates: s.gates, Acks: s.acks}
	for _, m := range s.deleting {
		cluster.Deleting = append(cluster.Deleting, m.Key)
	}
	return cluster, nil
}

func (s *surroundings) read(key sim.Key) error {
	var err error
	switch {
	case isOperator(key):
		err = s.readOperator(key.Name)
	case key == gatesKey:
		s.gates, err = s.readConfigMap(key)
	case key == acksKey:
		s.acks, err = s.readConfigMap(key)
	}
	return errors.Join(err, s.readDeletion(key))
}

func (s *surroundings) listOperators() error {
	list, err := s.cluster.Dynamic.Resource(api.ClusterOperators).List(context.Background(), metav1.ListOptions{})
	if missing(err) {
		list, err = &unstructured.UnstructuredList{}, nil
	}
	if err != nil {
		return err
	}
	for i := range list.Items {
		s.keep(&list.Items[i])
	}
	s.listed = true
	return nil
}

func (s *surroundings) readOperator(name string) error {
	object, err := s.cluster.Dynamic.Resource(api.ClusterOperators).Get(context.Background(), name, metav1.GetOptions{})
	if missing(err) {
		s.operators = slices.DeleteFunc(s.operators, func(operator *api.ClusterOperator) bool { return operator.Name == name })
		return nil
	}
	if err == nil {
		s.keep(object)
	}
	return err
}

func (s *surroundings) keep(object *unstructured.Unstructured) {
	operator := &api.ClusterOperator{Status: operatorStatus(object)}
	operator.Name = object.GetName()
	var old *api.ClusterOperator
	if at, found := slices.BinarySearchFunc(s.operators, operator, func(a, b *api.ClusterOperator) int { return strings.Compare(a.Name, b.Name) }); found {
		old, s.operators[at] = s.operators[at], operator
	} else {
		s.operators = slices.Insert(s.operators, at, operator)
	}
	differs := func(conditionType string) bool {
		return api.FindCondition(old.Status.Conditions, conditionType).Status != api.FindCondition(operator.Status.Conditions, conditionType).Status
	}
	if s.listed && (old == nil || differs(api.Available) || differs(api.Degraded) || !slices.Equal(old.Status.Versions, operator.Status.Versions)) {
		s.operatorMoved()
	}
}

// operatorStatus reads an operator's conditions and versions. A malformed status
// counts as silence, which no gate passes.
func operatorStatus(object *unstructured.Unstructured) api.ClusterOperatorStatus {
	content, _ := object.Object["status"].(map[string]any)
	needed := map[string]any{"conditions": content["conditions"], "versions": content["versions"]}
	state, err := convert.From[api.ClusterOperatorStatus](&unstructured.Unstructured{Object: needed})
	if err != nil {
		return api.ClusterOperatorStatus{}
	}
	return *state
}

func (s *surroundings) readConfigMap(key sim.Key) (map[string]string, error) {
	configMap, err := s.cluster.Kubernetes.CoreV1().ConfigMaps(key.Namespace).Get(context.Background(), key.Name, metav1.GetOptions{})
	if missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return configMap.Data, nil
}

// follow counts a manifest's object as being deleted. Several releases may delete it.
func (s *surroundings) follow(deleted *payload.Manifest) {
	if !slices.ContainsFunc(s.deleting, func(m *payload.Manifest) bool { return m.Key == deleted.Key }) {
		s.deleting = append(s.deleting, deleted)
	}
}

// readDeletion stops following a deletion once its object is gone.
func (s *surroundings) readDeletion(key sim.Key) error {
	i := slices.IndexFunc(s.deleting, func(m *payload.Manifest) bool { return m.Key == key })
	if i < 0 {
		return nil
	}
	live, err := getLive(s.cluster, s.deleting[i])
	if err != nil && !missing(err) {
		return err
	}
	if err != nil || live.GetDeletionTimestamp() == nil {
		s.deleting = slices.Delete(s.deleting, i, i+1)
	}
	return nil
}

func getLive(cluster Cluster, m *payload.Manifest) (*unstructured.Unstructured, error) {
	kind := m.Object.GroupVersionKind()
	mapping, err := cluster.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	namespace := m.Key.Namespace
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return cluster.Dynamic.Resource(mapping.Resource).Namespace(namespace).Get(context.Background(), m.Key.Name, metav1.GetOptions{})
}
