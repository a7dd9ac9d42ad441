package memory

import (
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) autoscaler(spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
	least := ptr.Deref(spec.MinReplicas, 1)
	c.check(least >= 1, specPath.Child("minReplicas"), least, "must be greater than or equal to 1")
	c.check(spec.MaxReplicas >= max(least, 1), specPath.Child("maxReplicas"), spec.MaxReplicas, "must be greater than or equal to `minReplicas`")
	c.require(spec.ScaleTargetRef.Kind != "", specPath.Child("scaleTargetRef", "kind"))
	c.require(spec.ScaleTargetRef.Name != "", specPath.Child("scaleTargetRef", "name"))
	target := spec.ScaleTargetRef
	c.check(target.Kind == "ReplicationController" || strings.Contains(target.APIVersion, "/"), specPath.Child("scaleTargetRef", "apiVersion"),
		target.APIVersion, "apiVersion must specify API group")
	for i, metric := range spec.Metrics {
		c.metric(specPath.Child("metrics").Index(i), metric)
	}
	if spec.Behavior == nil {
		return
	}
	for _, rules := range []*autoscalingv2.HPAScalingRules{spec.Behavior.ScaleUp, spec.Behavior.ScaleDown} {
		if rules == nil {
			continue
		}
		at, window := specPath.Child("behavior"), ptr.Deref(rules.StabilizationWindowSeconds, 0)
		c.check(window >= 0 && window <= 3600, at.Child("stabilizationWindowSeconds"), window, "must be from 0 to 3600")
		optionalOneOf(c, at, "selectPolicy", rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect, autoscalingv2.MinChangePolicySelect, autoscalingv2.DisabledPolicySelect)
		for i, policy := range rules.Policies {
			at := at.Child("policies").Index(i)
			oneOf(c, at.Child("type"), policy.Type, autoscalingv2.PodsScalingPolicy, autoscalingv2.PercentScalingPolicy)
			c.check(policy.Value > 0, at.Child("value"), policy.Value, "must be greater than zero")
			c.check(policy.PeriodSeconds > 0 && policy.PeriodSeconds <= 1800, at.Child("periodSeconds"), policy.PeriodSeconds, "must be from 1 to 1800")
		}
	}
}

func (c *checker) metric(at *field.Path, metric autoscalingv2.MetricSpec) {
	var name string
	var target autoscalingv2.MetricTarget
	switch kind := metric.Type; {
	case kind == autoscalingv2.ResourceMetricSourceType && metric.Resource != nil:
		name, target = string(metric.Resource.Name), metric.Resource.Target
		c.check((target.AverageUtilization == nil) != (target.AverageValue == nil), at.Child("target"), field.OmitValueType{}, "must set either a target raw value or a target utilization")
	case kind == autoscalingv2.ContainerResourceMetricSourceType && metric.ContainerResource != nil:
		name, target = string(metric.ContainerResource.Name), metric.ContainerResource.Target
	case kind == autoscalingv2.PodsMetricSourceType && metric.Pods != nil:
		name, target = metric.Pods.Metric.Name, metric.Pods.Target
	case kind == autoscalingv2.ObjectMetricSourceType && metric.Object != nil:
		name, target = metric.Object.Metric.Name, metric.Object.Target
	case kind == autoscalingv2.ExternalMetricSourceType && metric.External != nil:
		name, target = metric.External.Metric.Name, metric.External.Target
	default:
		c.add(field.Required(at.Child("type"), "must populate information for the given metric source"))
		return
	}
	c.require(name != "", at.Child("name"))
	oneOf(c, at.Child("target", "type"), target.Type, autoscalingv2.UtilizationMetricType, autoscalingv2.ValueMetricType, autoscalingv2.AverageValueMetricType)
	c.require(target.AverageUtilization != nil || target.AverageValue != nil || target.Value != nil, at.Child("target"))
	c.check(ptr.Deref(target.AverageUtilization, 1) > 0, at.Child("target", "averageUtilization"), target.AverageUtilization, "must be greater than 0")
}
