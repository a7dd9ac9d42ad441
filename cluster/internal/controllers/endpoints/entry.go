package endpoints

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

// entry is how a pod is to be listed. All pods of a slice share its ports and family.
type entry struct {
	endpoint discoveryv1.Endpoint
	ports    []discoveryv1.EndpointPort
	family   discoveryv1.AddressType
}

func entryFor(view kube.View, service *corev1.Service, pod *corev1.Pod) *entry {
	e := &entry{family: discoveryv1.AddressTypeIPv4, endpoint: discoveryv1.Endpoint{
		Addresses: []string{pod.Status.PodIP},
		Conditions: discoveryv1.EndpointConditions{
			Ready:       ptr.To(service.Spec.PublishNotReadyAddresses || kube.PodServing(pod)),
			Serving:     ptr.To(kube.PodReady(pod)),
			Terminating: ptr.To(pod.DeletionTimestamp != nil),
		},
		TargetRef: &corev1.ObjectReference{Kind: kube.Pods.Kind, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
	}}
	if strings.Contains(pod.Status.PodIP, ":") {
		e.family = discoveryv1.AddressTypeIPv6
	}
	if pod.Spec.NodeName != "" {
		e.endpoint.NodeName = ptr.To(pod.Spec.NodeName)
	}
	if node := kube.Nodes.Get(view, "", pod.Spec.NodeName); node != nil && node.Labels[corev1.LabelTopologyZone] != "" {
		e.endpoint.Zone = ptr.To(node.Labels[corev1.LabelTopologyZone])
	}
	if pod.Spec.Hostname != "" && pod.Spec.Subdomain == service.Name {
		e.endpoint.Hostname = ptr.To(pod.Spec.Hostname)
	}
	for i := range service.Spec.Ports {
		port := &service.Spec.Ports[i]
		if number := target(port, pod); number != 0 {
			e.ports = append(e.ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, AppProtocol: port.AppProtocol, Port: &number})
		}
	}
	return e
}

// target is the pod's port behind a port of a Service, or zero if it has none.
// A name takes the first match, in the containers and then in the sidecars.
func target(port *corev1.ServicePort, pod *corev1.Pod) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for group, containers := range [...][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			if group > 0 && ptr.Deref(containers[i].RestartPolicy, "") != corev1.ContainerRestartPolicyAlways {
				continue
			}
			for _, declared := range containers[i].Ports {
				if declared.Name == port.TargetPort.StrVal && declared.Protocol == port.Protocol {
					return declared.ContainerPort
				}
			}
		}
	}
	return 0
}

func (e *entry) belongsIn(slice *discoveryv1.EndpointSlice) bool {
	return slice.AddressType == e.family && slices.EqualFunc(slice.Ports, e.ports, func(a, b discoveryv1.EndpointPort) bool {
		return ptr.Equal(a.Name, b.Name) && ptr.Equal(a.Port, b.Port) && ptr.Equal(a.Protocol, b.Protocol) && ptr.Equal(a.AppProtocol, b.AppProtocol)
	})
}

// sameEndpoint leaves out what cannot change in the life of a pod.
func sameEndpoint(a, b *discoveryv1.Endpoint) bool {
	return a.TargetRef.UID == b.TargetRef.UID && slices.Equal(a.Addresses, b.Addresses) &&
		ptr.Equal(a.Conditions.Ready, b.Conditions.Ready) && ptr.Equal(a.Conditions.Serving, b.Conditions.Serving) &&
		ptr.Equal(a.Conditions.Terminating, b.Conditions.Terminating)
}
