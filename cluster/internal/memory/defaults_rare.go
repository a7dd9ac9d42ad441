package memory

import (
	"maps"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// fillRareKind fills in the defaults of the kinds that are stored unstructured.
// The object is the caller's own.
func fillRareKind(object runtime.Object) {
	f := &filler{writes: true}
	switch o := object.(type) {
	case *networkingv1.NetworkPolicy:
		f.networkPolicy(&o.Spec)
	case *flowcontrolv1.FlowSchema:
		set(f, &o.Spec.MatchingPrecedence, 1000)
	case *flowcontrolv1.PriorityLevelConfiguration:
		f.priorityLevel(o.Spec.Limited)
	case *admissionv1.ValidatingAdmissionPolicy:
		point(f, &o.Spec.FailurePolicy, admissionv1.Fail)
		f.matchResources(o.Spec.MatchConstraints)
	case *admissionv1.ValidatingAdmissionPolicyBinding:
		f.matchResources(o.Spec.MatchResources)
	case *autoscalingv1.HorizontalPodAutoscaler:
		point(f, &o.Spec.MinReplicas, 1)
	case *autoscalingv2.HorizontalPodAutoscaler:
		f.autoscaler(&o.Spec)
	case *networkingv1.IngressClass:
		if o.Spec.Parameters != nil {
			point(f, &o.Spec.Parameters.Scope, networkingv1.IngressClassParametersReferenceScopeCluster)
		}
	case *corev1.LimitRange:
		for i := range o.Spec.Limits {
			if limit := &o.Spec.Limits[i]; limit.Type == corev1.LimitTypeContainer {
				limit.Default = underlaid(limit.Default, limit.Max)
				limit.DefaultRequest = underlaid(underlaid(limit.DefaultRequest, limit.Default), limit.Min)
			}
		}
	case *corev1.PodTemplate:
		f.podSpec(&o.Template.Spec)
	case *storagev1.CSIDriver:
		point(f, &o.Spec.AttachRequired, true)
		point(f, &o.Spec.FSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
		for _, flag := range []**bool{&o.Spec.PodInfoOnMount, &o.Spec.StorageCapacity, &o.Spec.RequiresRepublish, &o.Spec.SELinuxMount} {
			point(f, flag, false)
		}
		if len(o.Spec.VolumeLifecycleModes) == 0 {
			o.Spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
		}
	}
}

func (f *filler) networkPolicy(spec *networkingv1.NetworkPolicySpec) {
	fillPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			point(f, &ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range spec.Ingress {
		fillPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		fillPorts(rule.Ports)
	}
	if len(spec.PolicyTypes) == 0 {
		if spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}; len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}

func (f *filler) priorityLevel(limited *flowcontrolv1.LimitedPriorityLevelConfiguration) {
	if limited == nil {
		return
	}
	point(f, &limited.NominalConcurrencyShares, 30)
	point(f, &limited.LendablePercent, 0)
	if queuing := limited.LimitResponse.Queuing; queuing != nil {
		set(f, &queuing.HandSize, 8)
		set(f, &queuing.Queues, 64)
		set(f, &queuing.QueueLengthLimit, 50)
	}
}

func (f *filler) matchResources(match *admissionv1.MatchResources) {
	if match == nil {
		return
	}
	point(f, &match.MatchPolicy, admissionv1.Equivalent)
	point(f, &match.NamespaceSelector, metav1.LabelSelector{})
	point(f, &match.ObjectSelector, metav1.LabelSelector{})
	for _, rules := range [][]admissionv1.NamedRuleWithOperations{match.ResourceRules, match.ExcludeResourceRules} {
		for i := range rules {
			point(f, &rules[i].Scope, admissionv1.AllScopes)
		}
	}
}

// underlaid returns a list with what only the other has.
func underlaid(list, under corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	maps.Copy(all, under)
	maps.Copy(all, list)
	return all
}

func (f *filler) autoscaler(spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
	point(f, &spec.MinReplicas, 1)
	if len(spec.Metrics) == 0 {
		spec.Metrics = []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))},
		}}}
	}
	if spec.Behavior == nil {
		return
	}
	point(f, &spec.Behavior.ScaleUp, autoscalingv2.HPAScalingRules{})
	point(f, &spec.Behavior.ScaleDown, autoscalingv2.HPAScalingRules{})
	up, down := spec.Behavior.ScaleUp, spec.Behavior.ScaleDown
	point(f, &up.StabilizationWindowSeconds, 0)
	point(f, &up.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	point(f, &down.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	double := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
	if up.Policies == nil {
		up.Policies = []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}, double}
	}
	if down.Policies == nil {
		down.Policies = []autoscalingv2.HPAScalingPolicy{double}
	}
}
