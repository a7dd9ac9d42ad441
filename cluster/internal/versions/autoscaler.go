package versions

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/internal/manifest"
)

// Version 1 has a field only for a target of CPU. Other metrics and the
// behaviour ride in annotations, here in the form that version 2 gives them.
const (
	cpuTarget        = "targetCPUUtilizationPercentage"
	annotationPrefix = "autoscaling.alpha.kubernetes.io/"
)

var annotated = []string{"metrics", "behavior"}

func autoscalerFromV1(autoscaler fields) {
	spec, annotations := objects.Map(autoscaler, "spec"), objects.Map(autoscaler, "metadata", "annotations")
	if spec == nil {
		return
	}
	for _, name := range annotated {
		var value any
		if json.Unmarshal([]byte(objects.String(annotations, annotationPrefix+name)), &value) == nil {
			spec[name] = value
		}
		delete(annotations, annotationPrefix+name)
	}
	if target := (fields{"type": "Utilization"}); manifest.Move(spec, cpuTarget, target, "averageUtilization") {
		spec["metrics"] = append(objects.List(spec, "metrics"), fields{"type": "Resource", "resource": fields{"name": "cpu", "target": target}})
	}
	delete(objects.Map(autoscaler, "status"), "currentCPUUtilizationPercentage")
}

func autoscalerToV1(autoscaler fields) {
	spec, metadata := objects.Map(autoscaler, "spec"), objects.Map(autoscaler, "metadata")
	others := slices.DeleteFunc(objects.List(spec, "metrics"), func(item any) bool {
		metric, _ := item.(fields)
		return objects.String(metric, "resource", "name") == "cpu" &&
			manifest.Move(objects.Map(metric, "resource", "target"), "averageUtilization", spec, cpuTarget)
	})
	if delete(spec, "metrics"); len(others) > 0 {
		spec["metrics"] = others
	}
	for _, name := range annotated {
		if text, err := json.Marshal(spec[name]); err == nil && spec[name] != nil && metadata != nil {
			if objects.Map(metadata, "annotations") == nil {
				metadata["annotations"] = fields{}
			}
			objects.Map(metadata, "annotations")[annotationPrefix+name] = string(text)
		}
		delete(spec, name)
	}
	delete(objects.Map(autoscaler, "status"), "conditions")
	delete(objects.Map(autoscaler, "status"), "currentMetrics")
}

// betaMetrics flattens each metric's name and target, as v2beta1 had them.
func betaMetrics(spec fields) {
	for _, entry := range objects.Maps(spec, "metrics") {
		for _, name := range []string{"resource", "containerResource", "pods", "object", "external"} {
			source := objects.Map(entry, name)
			target, metric := objects.Map(source, "target"), objects.Map(source, "metric")
			average, selector := "targetAverageValue", "selector"
			switch name {
			case "object":
				average = "averageValue"
			case "external":
				selector = "metricSelector"
			}
			delete(source, "target")
			delete(source, "metric")
			manifest.Move(source, "describedObject", source, "target")
			manifest.Move(target, "value", source, "targetValue")
			manifest.Move(target, "averageValue", source, average)
			manifest.Move(target, "averageUtilization", source, "targetAverageUtilization")
			manifest.Move(metric, "name", source, "metricName")
			manifest.Move(metric, "selector", source, selector)
		}
	}
}
