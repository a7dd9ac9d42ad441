package apiserver

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/kube"
)

const (
	firstNodePort, lastNodePort = 30000, 32767
	// firstHost leaves the lowest addresses to manifests that name theirs.
	firstHost, hosts = 257, 1<<16 - 1
)

// addresses knows which Service holds each cluster IP and node port. A Service
// may ask for any address, since the range of the real cluster is unknown.
type addresses struct {
	holders map[string]types.NamespacedName
	// lowestHost is at or below the first free address.
	lowestHost int
}

func claimsOf(service *corev1.Service) []string {
	var claims []string
	for _, address := range service.Spec.ClusterIPs {
		if address != corev1.ClusterIPNone {
			claims = append(claims, address)
		}
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			claims = append(claims, portClaim(port.NodePort))
		}
	}
	if port := service.Spec.HealthCheckNodePort; port != 0 {
		claims = append(claims, portClaim(port))
	}
	return claims
}

func portClaim(port int32) string { return strconv.Itoa(int(port)) }

func nameOf(service *corev1.Service) types.NamespacedName {
	return types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
}

func (a *addresses) follow(old, updated *corev1.Service) {
	if a.holders == nil {
		a.holders = map[string]types.NamespacedName{}
	}
	if old != nil {
		for _, claim := range claimsOf(old) {
			delete(a.holders, claim)
		}
		if updated == nil || updated.Spec.ClusterIP != old.Spec.ClusterIP {
			a.lowestHost = 0
		}
	}
	if updated != nil {
		for _, claim := range claimsOf(updated) {
			a.holders[claim] = nameOf(updated)
		}
	}
}

// Assign implements [backend.Allocator]. It takes the lowest that is free.
func (a *addresses) Assign(service *corev1.Service) error {
	if problems := a.conflicts(service); len(problems) > 0 {
		return apierrors.NewInvalid(kube.Services.GroupKind, service.Name, problems)
	}
	spec := &service.Spec
	if spec.Type != corev1.ServiceTypeExternalName && spec.ClusterIP == "" {
		if spec.ClusterIP = a.freeAddress(); spec.ClusterIP == "" {
			return apierrors.NewInternalError(errors.New("failed to allocate a serviceIP: range is full"))
		}
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	var wanted []*int32
	if spec.Type == corev1.ServiceTypeNodePort || balanced && (spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts) {
		spec.Ports = slices.Clone(spec.Ports)
		for i := range spec.Ports {
			wanted = append(wanted, &spec.Ports[i].NodePort)
		}
	}
	if balanced && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		wanted = append(wanted, &spec.HealthCheckNodePort)
	}
	for _, port := range wanted {
		if *port == 0 {
			if *port = a.freePort(service); *port == 0 {
				return apierrors.NewInternalError(errors.New("failed to allocate a nodePort: range is full"))
			}
		}
	}
	return nil
}

func (a *addresses) conflicts(service *corev1.Service) (problems field.ErrorList) {
	taken := func(claim string) bool {
		holder, held := a.holders[claim]
		return held && holder != nameOf(service)
	}
	for _, address := range service.Spec.ClusterIPs {
		if taken(address) {
			problems = append(problems, field.Invalid(field.NewPath("spec", "clusterIPs"), service.Spec.ClusterIPs,
				fmt.Sprintf("failed to allocate IP %s: provided IP is already allocated", address)))
		}
	}
	for i, port := range service.Spec.Ports {
		if taken(portClaim(port.NodePort)) {
			problems = append(problems, field.Invalid(field.NewPath("spec", "ports").Index(i).Child("nodePort"), port.NodePort,
				"provided port is already allocated"))
		}
	}
	return problems
}

func (a *addresses) freeAddress() string {
	for a.lowestHost = max(a.lowestHost, firstHost); a.lowestHost < hosts; a.lowestHost++ {
		address := netip.AddrFrom4([4]byte{10, 96, byte(a.lowestHost >> 8), byte(a.lowestHost)}).String()
		if _, held := a.holders[address]; !held {
			return address
		}
	}
	return ""
}

func (a *addresses) freePort(service *corev1.Service) int32 {
	own := claimsOf(service)
	// From the top, since manifests that name a port favour the low ones.
	for port := int32(lastNodePort); port >= firstNodePort; port-- {
		if _, held := a.holders[portClaim(port)]; !held && !slices.Contains(own, portClaim(port)) {
			return port
		}
	}
	return 0
}
