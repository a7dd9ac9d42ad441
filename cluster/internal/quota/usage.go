// Package quota works out what objects use of a ResourceQuota. Admission charges
// that to the quota's status, and the controller gives it back.
package quota

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

// Kind is that of ResourceQuotas, which are stored unstructured.
var Kind = schema.GroupKind{Kind: "ResourceQuota"}

// Counted reports whether objects of a resource count against quotas.
func Counted(resource schema.GroupResource) bool { return resource.Resource != "events" }

// namedCounts are counted under their own name as well as under count/NAME.
var namedCounts = []string{"configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas", "secrets", "services"}

const classInfix = ".storageclass.storage.k8s.io/"

func count(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func countOf(resource schema.GroupResource) corev1.ResourceName {
	return corev1.ResourceName("count/" + resource.String())
}

// Tracks reports whether objects of a resource use what a quota limits under a name.
func Tracks(resource schema.GroupResource, name corev1.ResourceName) bool {
	if name == countOf(resource) {
		return true
	}
	if resource.Group != "" {
		return false
	}
	switch resource.Resource {
	case "pods":
		side, plain, _ := strings.Cut(string(name), ".")
		return name == corev1.ResourcePods || computed(name) || side == "limits" && overcommitted(corev1.ResourceName(plain)) ||
			side == "requests" && (computed(corev1.ResourceName(plain)) || extended(name))
	case "services":
		if name == corev1.ResourceServicesNodePorts || name == corev1.ResourceServicesLoadBalancers {
			return true
		}
	case "persistentvolumeclaims":
		if name == corev1.ResourceRequestsStorage || strings.HasSuffix(string(name), classInfix+"requests.storage") ||
			strings.HasSuffix(string(name), classInfix+"persistentvolumeclaims") {
			return true
		}
	}
	return string(name) == resource.Resource && slices.Contains(namedCounts, resource.Resource)
}

func overcommitted(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func computed(name corev1.ResourceName) bool {
	return overcommitted(name) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func extended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// Usage is what an object of a resource uses, under every name that a quota may limit.
func Usage(resource schema.GroupResource, object kube.Object, now time.Time) corev1.ResourceList {
	usage := corev1.ResourceList{countOf(resource): count(1)}
	if resource.Group == "" && slices.Contains(namedCounts, resource.Resource) {
		usage[corev1.ResourceName(resource.Resource)] = count(1)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		if end, ends := Expiry(object); !kube.PodFinished(object) && (!ends || !now.After(end)) {
			addPod(usage, object)
		}
	case *corev1.Service:
		addService(usage, &object.Spec)
	case *corev1.PersistentVolumeClaim:
		addClaim(usage, object)
	}
	return usage
}

// Expiry is when a deleted pod stops counting, even if its node never lets it go.
func Expiry(pod *corev1.Pod) (at time.Time, expires bool) {
	if pod.DeletionTimestamp == nil || pod.DeletionGracePeriodSeconds == nil {
		return at, false
	}
	return pod.DeletionTimestamp.Add(time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second), true
}

func addPod(usage corev1.ResourceList, pod *corev1.Pod) {
	usage[corev1.ResourcePods] = count(1)
	for name, request := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) { // any order
		if computed(name) {
			usage[name] = request
		}
		if computed(name) || extended(name) {
			usage["requests."+name] = request
		}
	}
	for name, limit := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) { // any order
		if overcommitted(name) {
			usage["limits."+name] = limit
		}
	}
}

func addService(usage corev1.ResourceList, spec *corev1.ServiceSpec) {
	balanced, ports := spec.Type == corev1.ServiceTypeLoadBalancer, 0
	for _, port := range spec.Ports {
		if spec.Type == corev1.ServiceTypeNodePort || balanced && (port.NodePort != 0 || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)) {
			ports++
		}
	}
	usage[corev1.ResourceServicesNodePorts] = count(ports)
	if balanced {
		usage[corev1.ResourceServicesLoadBalancers] = count(1)
	}
}

func addClaim(usage corev1.ResourceList, claim *corev1.PersistentVolumeClaim) {
	size := quotas.Max(claim.Spec.Resources.Requests, claim.Status.AllocatedResources)[corev1.ResourceStorage]
	size.RoundUp(0)
	usage[corev1.ResourceRequestsStorage] = size
	class, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if !annotated {
		class = ptr.Deref(claim.Spec.StorageClassName, "")
	}
	if class != "" {
		usage[corev1.ResourceName(class+classInfix)+corev1.ResourcePersistentVolumeClaims] = count(1)
		usage[corev1.ResourceName(class+classInfix)+corev1.ResourceRequestsStorage] = size
	}
}
