package memory

import (
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) service(spec, old *corev1.ServiceSpec) {
	oneOf(c, specPath.Child("type"), spec.Type, corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	oneOf(c, specPath.Child("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	c.labels(selectorPath, spec.Selector)
	headless, external, at := spec.ClusterIP == corev1.ClusterIPNone, spec.Type == corev1.ServiceTypeExternalName, specPath.Child("clusterIPs")
	if external {
		c.reference(specPath.Child("externalName"), strings.TrimSuffix(spec.ExternalName, "."))
		c.forbid(len(spec.ClusterIPs)+len(spec.IPFamilies) > 0 || spec.IPFamilyPolicy != nil, at, "may not be set for ExternalName services")
	} else {
		_, err := netip.ParseAddr(spec.ClusterIP)
		c.check(err == nil || headless || spec.ClusterIP == "", at, spec.ClusterIP, "must be a valid IP address")
		c.check(!headless || !hasNodePorts(spec), at, spec.ClusterIP, "may not be set to 'None' for NodePort or LoadBalancer services")
		c.check(len(spec.ClusterIPs) == 0 || spec.ClusterIPs[0] == spec.ClusterIP, at, spec.ClusterIPs, "first value must match `clusterIP`")
		c.check(old.ClusterIP == "" || old.ClusterIP == spec.ClusterIP, at.Index(0), spec.ClusterIPs, "may not change once set")
		c.check(headless || len(old.IPFamilies) == 0 || old.IPFamilies[0] == spec.IPFamilies[0], specPath.Child("ipFamilies").Index(0), spec.IPFamilies, "may not change once set")
		c.check(!needsDualStack(spec) || old != spec && (needsDualStack(old) || stillPrefersDualStack(spec, old)), specPath.Child("ipFamilyPolicy"),
			spec.IPFamilyPolicy, "this cluster is not configured for dual-stack services")
		c.require(headless || len(spec.Ports) > 0, specPath.Child("ports"))
	}
	optionalOneOf(c, specPath, "ipFamilyPolicy", spec.IPFamilyPolicy,
		corev1.IPFamilyPolicyPreferDualStack, corev1.IPFamilyPolicyRequireDualStack, corev1.IPFamilyPolicySingleStack)
	optionalOneOf(c, specPath, "internalTrafficPolicy", spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal)
	c.exposure(spec, old)
	var names, numbers []string
	for i, port := range spec.Ports {
		at := specPath.Child("ports").Index(i)
		if port.Name != "" || len(spec.Ports) > 1 {
			c.label(at.Child("name"), port.Name)
			c.unique(at.Child("name"), &names, port.Name)
		}
		c.port(at.Child("port"), intstr.FromInt32(port.Port))
		c.port(at.Child("targetPort"), port.TargetPort)
		oneOf(c, at.Child("protocol"), port.Protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
		c.unique(at, &numbers, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		if port.NodePort != 0 {
			c.forbid(spec.Type == corev1.ServiceTypeClusterIP, at.Child("nodePort"), "may not be used when `type` is 'ClusterIP'")
			c.check(external || usesNodePort(old, port.NodePort) && old != spec || port.NodePort >= 30000 && port.NodePort <= 32767, at.Child("nodePort"),
				port.NodePort, "provided port is not in the valid range. The range of valid ports is 30000-32767")
			c.unique(at.Child("nodePort"), &numbers, fmt.Sprintf("node port %d/%s", port.NodePort, port.Protocol))
		}
	}
}

// exposure checks the fields that are about traffic from outside the cluster.
func (c *checker) exposure(spec, old *corev1.ServiceSpec) {
	if policy, at := spec.ExternalTrafficPolicy, specPath.Child("externalTrafficPolicy"); policy != "" {
		c.check(reachableFromOutside(spec), at, policy, "may only be set for externally-accessible services")
		oneOf(c, at, policy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	}
	for i, address := range spec.ExternalIPs {
		c.address(specPath.Child("externalIPs").Index(i), address)
	}
	c.check(spec.HealthCheckNodePort == 0 || hasHealthCheck(spec), specPath.Child("healthCheckNodePort"), spec.HealthCheckNodePort,
		"may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
	if hasHealthCheck(spec) && hasHealthCheck(old) {
		c.forbid(spec.HealthCheckNodePort != old.HealthCheckNodePort, specPath.Child("healthCheckNodePort"), immutable)
	}
	if spec.Type != corev1.ServiceTypeLoadBalancer {
		const detail = "may only be used when `type` is 'LoadBalancer'"
		c.forbid(spec.AllocateLoadBalancerNodePorts != nil, specPath.Child("allocateLoadBalancerNodePorts"), detail)
		c.forbid(spec.LoadBalancerClass != nil, specPath.Child("loadBalancerClass"), detail)
		c.forbid(len(spec.LoadBalancerSourceRanges) > 0, specPath.Child("loadBalancerSourceRanges"), detail)
	} else if old.Type == spec.Type {
		unchanged(c, specPath.Child("loadBalancerClass"), &spec.LoadBalancerClass, &old.LoadBalancerClass)
	}
}

func (c *checker) endpointSlice(slice, old *discoveryv1.EndpointSlice) {
	at := field.NewPath("addressType")
	oneOf(c, at, slice.AddressType, discoveryv1.AddressTypeFQDN, discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6)
	unchanged(c, at, &slice.AddressType, &old.AddressType)
	for i := range slice.Endpoints {
		addresses := slice.Endpoints[i].Addresses
		valid := len(addresses) > 0
		for _, address := range addresses {
			parsed, err := netip.ParseAddr(address)
			valid = valid && (slice.AddressType == discoveryv1.AddressTypeFQDN || err == nil && parsed.Is4() == (slice.AddressType == discoveryv1.AddressTypeIPv4))
		}
		if !valid {
			c.add(field.Invalid(field.NewPath("endpoints").Index(i).Child("addresses"), addresses, "must be one or more addresses of the slice's type"))
		}
	}
	var names []string
	for i, port := range slice.Ports {
		c.unique(field.NewPath("ports").Index(i).Child("name"), &names, *port.Name)
	}
}
