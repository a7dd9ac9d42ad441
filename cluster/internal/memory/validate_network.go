package memory

import (
	"net/netip"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) ingress(spec *networkingv1.IngressSpec) {
	c.check(spec.DefaultBackend != nil || len(spec.Rules) > 0, specPath, field.OmitValueType{}, "either `defaultBackend` or `rules` must be specified")
	if spec.DefaultBackend != nil {
		c.ingressBackend(specPath.Child("defaultBackend"), spec.DefaultBackend)
	}
	if spec.IngressClassName != nil {
		c.reference(specPath.Child("ingressClassName"), *spec.IngressClassName)
	}
	for i, tls := range spec.TLS {
		for _, host := range tls.Hosts {
			c.host(specPath.Child("tls").Index(i).Child("hosts"), host)
		}
		if tls.SecretName != "" {
			c.reference(specPath.Child("tls").Index(i).Child("secretName"), tls.SecretName)
		}
	}
	for i, rule := range spec.Rules {
		at := specPath.Child("rules").Index(i)
		if _, err := netip.ParseAddr(rule.Host); rule.Host != "" {
			c.check(err != nil, at.Child("host"), rule.Host, "must be a DNS name, not an IP address")
			c.host(at.Child("host"), rule.Host)
		}
		if rule.HTTP == nil {
			continue
		}
		c.require(len(rule.HTTP.Paths) > 0, at.Child("http", "paths"))
		for i, path := range rule.HTTP.Paths {
			at, kind := at.Child("http", "paths").Index(i), ptr.Deref(path.PathType, "")
			oneOf(c, at.Child("pathType"), kind, networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix)
			strict := kind != networkingv1.PathTypeImplementationSpecific
			c.check(strings.HasPrefix(path.Path, "/") || path.Path == "" && !strict, at.Child("path"), path.Path, "must be an absolute path")
			c.check(!strict || !oddPath.MatchString(path.Path), at.Child("path"), path.Path, "must not contain //, a segment of dots or an escaped slash")
			c.ingressBackend(at.Child("backend"), &path.Backend)
		}
	}
}

var oddPath = regexp.MustCompile(`//|/\.\.?(/|$)|%2[fF]`)

func (c *checker) host(at *field.Path, host string) {
	if strings.Contains(host, "*") {
		c.explain(at, host, validation.IsWildcardDNS1123Subdomain(host))
	} else {
		c.reference(at, host)
	}
}

func (c *checker) ingressBackend(at *field.Path, backend *networkingv1.IngressBackend) {
	c.check(choices(backend) == 1, at, "", "must have exactly one of resource and service")
	if service := backend.Service; service != nil {
		c.explain(at.Child("service", "name"), service.Name, validation.IsDNS1035Label(service.Name))
		c.check(service.Port.Name == "" || service.Port.Number == 0, at, "", "cannot set both port name & port number")
		if service.Port.Name != "" {
			c.port(at.Child("service", "port", "name"), intstr.FromString(service.Port.Name))
		} else {
			c.port(at.Child("service", "port", "number"), intstr.FromInt32(service.Port.Number))
		}
	}
}

func (c *checker) ingressClass(spec, old *networkingv1.IngressClassSpec) {
	c.add(validation.IsDomainPrefixedPath(specPath.Child("controller"), spec.Controller)...)
	unchanged(c, specPath.Child("controller"), &spec.Controller, &old.Controller)
	if parameters, at := spec.Parameters, specPath.Child("parameters"); parameters != nil {
		c.require(parameters.Kind != "", at.Child("kind"))
		c.require(parameters.Name != "", at.Child("name"))
		if parameters.APIGroup != nil {
			c.reference(at.Child("apiGroup"), *parameters.APIGroup)
		}
		optionalOneOf(c, at, "scope", parameters.Scope, networkingv1.IngressClassParametersReferenceScopeCluster, networkingv1.IngressClassParametersReferenceScopeNamespace)
		namespaced := ptr.Deref(parameters.Scope, "") == networkingv1.IngressClassParametersReferenceScopeNamespace
		c.check(namespaced == (parameters.Namespace != nil), at.Child("namespace"), parameters.Namespace, "must be set exactly when the scope is Namespace")
	}
}

func (c *checker) networkPolicy(spec *networkingv1.NetworkPolicySpec) {
	c.selector(specPath.Child("podSelector"), &spec.PodSelector)
	for i, rule := range spec.Ingress {
		c.networkRule(specPath.Child("ingress").Index(i), rule.Ports, rule.From)
	}
	for i, rule := range spec.Egress {
		c.networkRule(specPath.Child("egress").Index(i), rule.Ports, rule.To)
	}
	c.check(len(spec.PolicyTypes) <= 2, specPath.Child("policyTypes"), spec.PolicyTypes, "may not specify more than two policyTypes")
	for i, kind := range spec.PolicyTypes {
		oneOf(c, specPath.Child("policyTypes").Index(i), kind, networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress)
	}
}

func (c *checker) networkRule(at *field.Path, ports []networkingv1.NetworkPolicyPort, peers []networkingv1.NetworkPolicyPeer) {
	for i, port := range ports {
		at := at.Child("ports").Index(i)
		optionalOneOf(c, at, "protocol", port.Protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
		if port.Port != nil {
			c.port(at.Child("port"), *port.Port)
		}
		if end := port.EndPort; end != nil {
			c.port(at.Child("endPort"), intstr.FromInt32(*end))
			c.check(port.Port != nil && port.Port.Type == intstr.Int && port.Port.IntVal <= *end, at.Child("endPort"), *end, "must be greater than or equal to a numeric `port`")
		}
	}
	for _, peer := range peers {
		c.selector(at.Child("podSelector"), peer.PodSelector)
		c.selector(at.Child("namespaceSelector"), peer.NamespaceSelector)
		c.check((peer.IPBlock == nil) != (peer.PodSelector == nil && peer.NamespaceSelector == nil), at, field.OmitValueType{}, "a peer must have either an ipBlock or selectors")
		if peer.IPBlock == nil {
			continue
		}
		block, err := netip.ParsePrefix(peer.IPBlock.CIDR)
		c.check(err == nil, at.Child("ipBlock", "cidr"), peer.IPBlock.CIDR, "must be a valid CIDR value")
		for _, except := range peer.IPBlock.Except {
			part, err := netip.ParsePrefix(except)
			c.check(err == nil && block.Overlaps(part) && part.Bits() > block.Bits(), at.Child("ipBlock", "except"), except, "must be a strict subset of `cidr`")
		}
	}
}
