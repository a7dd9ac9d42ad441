package nodekit

import corev1 "k8s.io/api/core/v1"

// Sidecar reports whether an init container runs for as long as its pod.
func Sidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// HostPorts returns the ports of its node that a pod takes.
func HostPorts(object *corev1.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	collect := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	for i := range object.Spec.InitContainers {
		if container := &object.Spec.InitContainers[i]; Sidecar(container) {
			collect(container)
		}
	}
	for i := range object.Spec.Containers {
		collect(&object.Spec.Containers[i])
	}
	return ports
}

// PortsClash reports whether two pods with these host ports cannot share a node.
func PortsClash(wanted, taken []corev1.ContainerPort) bool {
	anyAddress := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	for _, a := range wanted {
		for _, b := range taken {
			if a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || anyAddress(a.HostIP) || anyAddress(b.HostIP)) {
				return true
			}
		}
	}
	return false
}
