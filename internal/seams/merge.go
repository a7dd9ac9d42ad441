package seams

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Drop removes from a live list the entries that the manifest does not list.
// It may change the list that it is given.
type Drop[T any] func(live []T, unlisted func(T) bool) []T

// Rule returns what a field is to hold, given its live value and the
// manifest's. It may change the live one.
type Rule[T any] func(live, wanted T) T

// Merge is the rules by which a manifest is merged into a live object.
type Merge struct {
	DropContainers     Drop[corev1.Container]
	DropContainerPorts Drop[corev1.ContainerPort]
	DropServicePorts   Drop[corev1.ServicePort]
	DropVolumes        Drop[corev1.Volume]
	DropMounts         Drop[corev1.VolumeMount]

	Env     Rule[[]corev1.EnvVar]
	EnvFrom Rule[[]corev1.EnvFromSource]
	Mounts  Rule[[]corev1.VolumeMount]
	// LoneProbe decides a probe that at most one side has.
	LoneProbe Rule[*corev1.Probe]
	// Probe merges a probe that both sides have.
	Probe Rule[corev1.Probe]
	// Tolerations also reports whether it changed an entry on its way, which
	// makes a write even if the list ends as it began.
	Tolerations func(live, wanted []corev1.Toleration) (merged []corev1.Toleration, modified bool)
	// Replicas is given nil if the manifest has no count.
	Replicas     Rule[*int32]
	Strategy     Rule[appsv1.DeploymentStrategy]
	ServicePorts Rule[[]corev1.ServicePort]
	BinaryData   Rule[map[string][]byte]
	// AggregatedRules decides the rules of a ClusterRole that has an aggregation rule.
	AggregatedRules Rule[[]rbacv1.PolicyRule]
	// InjectedCABundle decides the bundle of a CRD that asks to be given one.
	InjectedCABundle Rule[string]

	// TargetPort and RoleRefGroup supply what a manifest leaves to the server.
	TargetPort   func(corev1.ServicePort) intstr.IntOrString
	RoleRefGroup func(rbacv1.RoleRef) string

	// Repeat reports whether a write for this field is sent again although it
	// changed nothing the last time.
	Repeat func(path string) bool
}
