package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func reachableFromOutside(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) || spec.Type == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0
}

// bare Services have neither an address nor pods, so any IP family suits them.
func bare(spec *corev1.ServiceSpec) bool {
	return spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0
}

func needsDualStack(spec *corev1.ServiceSpec) bool {
	return !bare(spec) && (len(spec.IPFamilies) > 1 || ptr.Deref(spec.IPFamilyPolicy, "") == corev1.IPFamilyPolicyRequireDualStack)
}

// stillPrefersDualStack is an update whose families the server does not look at again.
func stillPrefersDualStack(spec, old *corev1.ServiceSpec) bool {
	return ptr.Deref(old.IPFamilyPolicy, "") == corev1.IPFamilyPolicyPreferDualStack && ptr.Equal(spec.IPFamilyPolicy, old.IPFamilyPolicy) &&
		spec.Type == old.Type && slices.Equal(spec.IPFamilies, old.IPFamilies) && slices.Equal(spec.ClusterIPs, old.ClusterIPs)
}

// prepareService settles a Service's address fields. Old is nil for a new one.
func prepareService(service, old *corev1.Service) {
	spec := &service.Spec
	if old != nil {
		keepAllocations(spec, &old.Spec)
		if spec.ClusterIP != old.Spec.ClusterIP && slices.Equal(spec.ClusterIPs, old.Spec.ClusterIPs) {
			spec.ClusterIPs = nil
		}
	}
	if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if old != nil {
		dropUnneeded(spec, &old.Spec)
		if spec.Type != corev1.ServiceTypeLoadBalancer {
			service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
		}
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	if old != nil && old.Spec.Type != corev1.ServiceTypeExternalName {
		spec.IPFamilyPolicy = cmp.Or(spec.IPFamilyPolicy, old.Spec.IPFamilyPolicy)
	}
	if spec.IPFamilyPolicy == nil {
		if spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack); bare(spec) {
			spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
		}
	}
	if len(spec.IPFamilies) == 0 {
		if spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}; strings.Contains(spec.ClusterIP, ":") {
			spec.IPFamilies[0] = corev1.IPv6Protocol
		}
	}
	if bare(spec) && len(spec.IPFamilies) == 1 && *spec.IPFamilyPolicy != corev1.IPFamilyPolicySingleStack {
		other := corev1.IPv6Protocol
		if spec.IPFamilies[0] == other {
			other = corev1.IPv4Protocol
		}
		spec.IPFamilies = []corev1.IPFamily{spec.IPFamilies[0], other}
	}
}

// keepAllocations lets an update leave out what the server allocated.
func keepAllocations(spec, old *corev1.ServiceSpec) {
	if spec.Type != corev1.ServiceTypeExternalName && old.Type != corev1.ServiceTypeExternalName {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.ClusterIP)
		if len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = old.ClusterIPs
		}
	}
	if hasNodePorts(spec) && hasNodePorts(old) {
		sent := *spec
		spec.Ports = slices.Clone(spec.Ports)
		for _, before := range old.Ports {
			for i, port := range sent.Ports {
				if port.Name == before.Name && port.NodePort == 0 && !usesNodePort(&sent, before.NodePort) {
					spec.Ports[i].NodePort = before.NodePort
				}
			}
		}
	}
	if hasHealthCheck(spec) && hasHealthCheck(old) {
		spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
}

// checkNodePortsDiffer is the allocator's refusal of an update, which comes before validation.
func checkNodePortsDiffer(spec *corev1.ServiceSpec) error {
	for i, port := range spec.Ports {
		same := func(other corev1.ServicePort) bool {
			return other.NodePort == port.NodePort && other.Protocol == port.Protocol
		}
		if hasNodePorts(spec) && port.NodePort != 0 && slices.ContainsFunc(spec.Ports[:i], same) {
			return bareError(fmt.Sprintf("duplicate nodePort: {%s %d}", port.Protocol, port.NodePort))
		}
	}
	return nil
}

func usesNodePort(spec *corev1.ServiceSpec, number int32) bool {
	return slices.ContainsFunc(spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort == number })
}

// dropUnneeded clears what only the old type needed, unless the client changed it.
func dropUnneeded(spec, old *corev1.ServiceSpec) {
	if spec.Type == corev1.ServiceTypeExternalName && old.Type != spec.Type {
		if spec.ClusterIP == old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
			spec.ClusterIP, spec.ClusterIPs = "", nil
		}
		if slices.Equal(spec.IPFamilies, old.IPFamilies) {
			spec.IPFamilies = nil
		}
		if ptr.Equal(spec.IPFamilyPolicy, old.IPFamilyPolicy) {
			spec.IPFamilyPolicy = nil
		}
	}
	addsNodePort := slices.ContainsFunc(spec.Ports, func(port corev1.ServicePort) bool {
		return port.NodePort != 0 && !usesNodePort(old, port.NodePort)
	})
	if hasNodePorts(old) && !hasNodePorts(spec) && !addsNodePort {
		spec.Ports = slices.Clone(spec.Ports)
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
	if hasHealthCheck(old) && !hasHealthCheck(spec) && spec.HealthCheckNodePort == old.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if old.Type == corev1.ServiceTypeLoadBalancer && spec.Type != old.Type {
		if ptr.Equal(spec.AllocateLoadBalancerNodePorts, old.AllocateLoadBalancerNodePorts) {
			spec.AllocateLoadBalancerNodePorts = nil
		}
		if ptr.Equal(spec.LoadBalancerClass, old.LoadBalancerClass) {
			spec.LoadBalancerClass = nil
		}
	}
	if reachableFromOutside(old) && !reachableFromOutside(spec) && spec.ExternalTrafficPolicy == old.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
}
