package clients

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// selectableFields are those of built-in kinds, besides the name and the namespace.
var selectableFields = map[string]string{
	"Pod": "spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName spec.hostNetwork status.phase status.podIP status.nominatedNodeName",
	"Event": "involvedObject.kind involvedObject.namespace involvedObject.name involvedObject.uid involvedObject.apiVersion " +
		"involvedObject.resourceVersion involvedObject.fieldPath reason reportingComponent type",
	"Node": "spec.unschedulable", "Secret": "type", "Namespace": "status.phase", "Service": "spec.clusterIP spec.type",
	"ReplicationController": "status.replicas", "CertificateSigningRequest": "spec.signerName",
}

func selectable(kind *kinds.Kind, field string) bool {
	if field == "metadata.name" || field == "metadata.namespace" {
		return true
	}
	if !kind.Custom() {
		return slices.Contains(strings.Fields(selectableFields[kind.Kind]), field)
	}
	return slices.ContainsFunc(objects.Maps(kind.Entry, "selectableFields"), func(entry map[string]any) bool { return entry["jsonPath"] == "."+field })
}

// objectFields is what field selectors can see of an object.
type objectFields struct{ kube.Object }

func (objectFields) Has(string) bool { return true }

func (o objectFields) Get(name string) string {
	pod, isPod := o.Object.(*corev1.Pod)
	switch {
	case name == "metadata.name":
		return o.GetName()
	case name == "metadata.namespace":
		return o.GetNamespace()
	case name == "spec.nodeName" && isPod:
		return pod.Spec.NodeName
	case name == "status.phase" && isPod:
		return string(pod.Status.Phase)
	}
	content, _ := objects.Fields(o.Object) // a stored object always converts
	if value := objects.At(content, strings.Split(name, ".")...); value != nil {
		return fmt.Sprint(value)
	}
	if name == "spec.unschedulable" || name == "spec.hostNetwork" {
		return "false"
	}
	return ""
}
