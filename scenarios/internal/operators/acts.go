package operators

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

func labelled(key, value string) *metav1.LabelSelector {
	if value == "" {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOpExists}}}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func byLabel(key string) func(*corev1.Pod) string {
	return func(pod *corev1.Pod) string { return pod.Labels[key] }
}

func unready(pod *corev1.Pod) bool { return !kube.PodServing(pod) }

// leaving reports whether a pod's node is being drained.
func (s *Stage) leaving(pod *corev1.Pod) bool {
	node := kube.Nodes.Get(s.view, "", pod.Spec.NodeName)
	return node != nil && invariants.Vacating(node)
}

// readyFor reports whether all pods have been ready for some time. If they only need longer, the operators look again.
func (s *Stage) readyFor(pods []*corev1.Pod, length time.Duration) bool {
	if slices.ContainsFunc(pods, unready) {
		return false
	}
	for _, pod := range pods {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && s.kernel.Now().Sub(condition.LastTransitionTime.Time) < length {
				s.lookAgain()
				return false
			}
		}
	}
	return true
}

func (s *Stage) lookAgain() {
	for _, loop := range s.loops {
		loop.WakeAfter(reaction)
	}
}

func (s *Stage) custom(group, kind, namespace string) (found []*unstructured.Unstructured) {
	for _, object := range s.view.List(schema.GroupKind{Group: group, Kind: kind}, namespace) {
		found = append(found, object.(*unstructured.Unstructured))
	}
	return found
}

// named returns an empty object if there is none of that name.
func (s *Stage) named(group, kind, namespace, name string) *unstructured.Unstructured {
	object, _ := s.view.Get(schema.GroupKind{Group: group, Kind: kind}, namespace, name).(*unstructured.Unstructured)
	return cmp.Or(object, &unstructured.Unstructured{})
}

func (s *Stage) warnOnce(kind, subject, message string) {
	if !s.warned[subject] {
		s.warned[subject] = true
		s.warn(kind, subject, message)
	}
}

func (s *Stage) label(pod *corev1.Pod, key, value, note string) error {
	if pod.Labels[key] == value {
		return nil
	}
	patch := map[string]any{"metadata": metav1.ObjectMeta{Labels: map[string]string{key: value}}}
	return admin.MergePatch(s.cluster, kube.Pods.GroupKind, pod.Namespace, pod.Name, patch, note)
}

// assignRoles makes one pod the primary, and the others replicas.
func (s *Stage) assignRoles(pods []*corev1.Pod, primary *corev1.Pod, key, primaryRole string) (err error) {
	for _, pod := range pods {
		if pod != primary && pod.DeletionTimestamp == nil {
			err = errors.Join(err, s.label(pod, key, "replica", "is a replica now"))
		}
	}
	if err != nil {
		return err
	}
	return s.label(primary, key, primaryRole, "is the primary now")
}

// primaryOf is the pod with that role. If it is gone, the first that is ready takes over.
func primaryOf(pods []*corev1.Pod, key, role string) *corev1.Pod {
	for _, fits := range []func(*corev1.Pod) bool{
		func(pod *corev1.Pod) bool { return pod.Labels[key] == role && kube.PodServing(pod) }, kube.PodServing,
	} {
		if at := slices.IndexFunc(pods, fits); at >= 0 {
			return pods[at]
		}
	}
	return nil
}

func (s *Stage) remove(object kube.Object, note string) error {
	_, err := s.cluster.Write(kube.Request{Verb: kube.Delete, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(), Note: note})
	return err
}

// liftBudget deletes a budget, and keeps it for restoreBudget.
func (s *Stage) liftBudget(budget *policyv1.PodDisruptionBudget, note string) error {
	s.budgets[kube.KeyOf(budget)] = budget
	return s.remove(budget, note)
}

func (s *Stage) restoreBudget(namespace, name, note string) error {
	lifted := s.budgets[sim.Key{Group: kube.Budgets.Group, Kind: kube.Budgets.Kind, Namespace: namespace, Name: name}]
	if lifted == nil {
		return nil
	}
	return s.ensureBudget(metav1.ObjectMeta{Namespace: namespace, Name: name, OwnerReferences: lifted.OwnerReferences}, lifted.Spec, note)
}

func (s *Stage) ensureBudget(metadata metav1.ObjectMeta, spec policyv1.PodDisruptionBudgetSpec, note string) error {
	if kube.Budgets.Get(s.view, metadata.Namespace, metadata.Name) != nil {
		return nil
	}
	budget := &policyv1.PodDisruptionBudget{TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: kube.Budgets.Kind}, ObjectMeta: metadata, Spec: spec}
	_, err := admin.Send(s.cluster, kube.Create, budget, note)
	return err
}

// denial is how the server passes on a webhook's refusal.
func denial(webhook string, code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Message: fmt.Sprintf("admission webhook %q denied the request: %s", webhook, message),
	}}
}

func (s *Stage) ask(pod *corev1.Pod) {
	if _, asked := s.asked[pod.UID]; !asked {
		s.asked[pod.UID] = s.kernel.Elapsed()
	}
}
