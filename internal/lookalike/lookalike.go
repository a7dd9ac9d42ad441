// Package lookalike reads the workloads that are stored unstructured as the
// ReplicaSets and Deployments that they resemble. The result keeps its own kind.
//
// What a malformed object has of the right type is all there is to go by.
package lookalike

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/internal/convert"
)

// The kinds that resemble a ReplicaSet, and a Deployment.
var (
	ReplicationControllers = schema.GroupKind{Kind: "ReplicationController"}

	Rollouts          = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
	DeploymentConfigs = schema.GroupKind{Group: "apps.openshift.io", Kind: "DeploymentConfig"}
)

// ReplicaSet reads a ReplicaSet or a ReplicationController. Of anything else it returns nil.
func ReplicaSet(object runtime.Object) *appsv1.ReplicaSet {
	loose, ok := object.(*unstructured.Unstructured)
	if !ok {
		set, _ := object.(*appsv1.ReplicaSet)
		return set
	}
	if loose.GroupVersionKind().GroupKind() != ReplicationControllers {
		return nil
	}
	controller, _ := convert.From[corev1.ReplicationController](loose)
	spec, status := &controller.Spec, &controller.Status
	set := &appsv1.ReplicaSet{
		TypeMeta: controller.TypeMeta, ObjectMeta: controller.ObjectMeta,
		Spec: appsv1.ReplicaSetSpec{Replicas: spec.Replicas, MinReadySeconds: spec.MinReadySeconds, Template: ptr.Deref(spec.Template, corev1.PodTemplateSpec{})},
		Status: appsv1.ReplicaSetStatus{
			Replicas: status.Replicas, FullyLabeledReplicas: status.FullyLabeledReplicas, ReadyReplicas: status.ReadyReplicas,
			AvailableReplicas: status.AvailableReplicas, ObservedGeneration: status.ObservedGeneration,
		},
	}
	set.Spec.Selector = selectorOf(spec.Selector, &set.Spec.Template)
	for _, c := range status.Conditions {
		set.Status.Conditions = append(set.Status.Conditions, appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetConditionType(c.Type), Status: c.Status, LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: c.Message,
		})
	}
	return set
}

// ReplicationController is the inverse of [ReplicaSet], for a selector without expressions.
func ReplicationController(set *appsv1.ReplicaSet) (*unstructured.Unstructured, error) {
	object, err := convert.To(set)
	if err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(ReplicationControllers.WithVersion("v1"))
	return object, unstructured.SetNestedStringMap(object.Object, ptr.Deref(set.Spec.Selector, metav1.LabelSelector{}).MatchLabels, "spec", "selector")
}

// Deployment reads the replicas, selector and template of a Rollout or a
// DeploymentConfig. Of anything else it returns nil.
func Deployment(object runtime.Object) *appsv1.Deployment {
	loose, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	type deployer[Selector any] struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
		Spec              struct {
			Replicas        *int32                 `json:"replicas"`
			MinReadySeconds int32                  `json:"minReadySeconds"`
			Selector        Selector               `json:"selector"`
			Template        corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	switch loose.GroupVersionKind().GroupKind() {
	case Rollouts:
		d, _ := convert.From[deployer[*metav1.LabelSelector]](loose)
		return &appsv1.Deployment{TypeMeta: d.TypeMeta, ObjectMeta: d.ObjectMeta, Spec: appsv1.DeploymentSpec{
			Replicas: d.Spec.Replicas, MinReadySeconds: d.Spec.MinReadySeconds, Template: d.Spec.Template, Selector: d.Spec.Selector,
		}}
	case DeploymentConfigs:
		d, _ := convert.From[deployer[map[string]string]](loose)
		return &appsv1.Deployment{TypeMeta: d.TypeMeta, ObjectMeta: d.ObjectMeta, Spec: appsv1.DeploymentSpec{
			Replicas: d.Spec.Replicas, MinReadySeconds: d.Spec.MinReadySeconds, Template: d.Spec.Template, Selector: selectorOf(d.Spec.Selector, &d.Spec.Template),
		}}
	}
	return nil
}

// selectorOf defaults to the template's labels, as the server does. It is nil if there are none.
func selectorOf(labels map[string]string, template *corev1.PodTemplateSpec) *metav1.LabelSelector {
	if len(labels) == 0 {
		labels = template.Labels
	}
	if len(labels) == 0 {
		return nil
	}
	return &metav1.LabelSelector{MatchLabels: labels}
}
