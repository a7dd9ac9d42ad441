package general

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/hooks"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// balancerLag is how long a cloud's balancer may go on sending to a pod or node that has gone.
const balancerLag = time.Minute

// traffic warns where requests from outside are lost although pods are ready. It
// looks at each workload when the update first takes one of its pods away.
func traffic(c *invariants.Checker) {
	looked := map[*invariants.Workload]bool{}
	c.Workloads.OnLoss = append(c.Workloads.OnLoss, func(w *invariants.Workload, l invariants.Loss) {
		if looked[w] || l.How != invariants.Evicted && l.How != invariants.Rolled {
			return
		}
		looked[w] = true
		// What the template has now is what will matter the next time too.
		spec := &l.Pod.Spec
		if template := kube.TemplateOf(w.Object); template != nil {
			spec = &template.Spec
		}
		for _, service := range kube.Services.Selecting(c.View, l.Pod.Namespace, l.Pod.Labels) {
			if way := exposureOf(c.View, service); way.exposed {
				for _, f := range way.hazards(c.View, l.Pod, spec) {
					f.Kind, f.Warning, f.Subject, f.Causes = invariants.Traffic, true, w.Subject, []sim.EventID{l.Event}
					f.Message = "may lose requests through Service " + service.Name + ": " + f.Message
					c.Report(f)
				}
				return
			}
		}
	})
}

// exposure is how traffic from outside the cluster reaches a Service.
type exposure struct {
	service *corev1.Service
	exposed bool
	// awsTargets is set if an AWS balancer sends straight to the pods.
	awsTargets bool
}

var routeKinds = []schema.GroupKind{
	{Group: "networking.k8s.io", Kind: "Ingress"}, {Group: "route.openshift.io", Kind: "Route"}, {Group: "elbv2.k8s.aws", Kind: "TargetGroupBinding"},
	{Group: "gateway.networking.k8s.io", Kind: "HTTPRoute"}, {Group: "gateway.networking.k8s.io", Kind: "GRPCRoute"},
}

func exposureOf(view kube.View, service *corev1.Service) exposure {
	const targetType = "alb.ingress.kubernetes.io/target-type"
	way := exposure{service: service, awsTargets: service.Annotations["service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"] == "ip"}
	way.exposed = service.Spec.Type == corev1.ServiceTypeLoadBalancer || service.Spec.Type == corev1.ServiceTypeNodePort || way.endpointGroups()
	for _, kind := range routeKinds {
		for _, object := range view.List(kind, service.Namespace) {
			if route, ok := object.(*unstructured.Unstructured); ok && names(route.Object["spec"], service.Name) {
				way.exposed = true
				way.awsTargets = way.awsTargets || cmp.Or(service.Annotations[targetType], route.GetAnnotations()[targetType], admin.Text(route, "spec", "targetType")) == "ip"
			}
		}
	}
	return way
}

// names reports whether a route's spec refers to something of that name. Each kind has its own place for that.
func names(value any, name string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return names(item, name) })
	case map[string]any:
		for key, item := range value { // any order
			if key == "name" && item == name || key != "parentRefs" && names(item, name) {
				return true
			}
		}
	}
	return false
}

func (way exposure) endpointGroups() bool {
	return way.service.Annotations["cloud.google.com/neg"] != ""
}

func (way exposure) hazards(view kube.View, pod *corev1.Pod, spec *corev1.PodSpec) (found []invariants.Finding) {
	add := func(applies bool, topic, message, advice string) {
		if applies {
			found = append(found, invariants.Finding{Topic: topic, Message: message, Advice: advice})
		}
	}
	container := servingContainer(way.service, spec)
	sleep, known := hooks.Sleep(hooks.PreStop(container))
	grace := time.Duration(ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
	add(way.awsTargets && !hasTargetGate(view, pod), "gate", "an AWS balancer sends to its pods, and with no readiness gate old pods go before new ones are healthy targets",
		"Label the namespace elbv2.k8s.aws/pod-readiness-gate-inject=enabled.")
	add(container.ReadinessProbe == nil && container.StartupProbe == nil, "probe", "with no readiness probe, a pod is Ready before it listens",
		"Give container "+container.Name+" a readiness probe.")
	add(known && sleep == 0, "sleep", "with no preStop sleep, a pod may exit before routing forgets it",
		"Give container "+container.Name+" a preStop sleep, unless the program itself goes on serving after TERM.")
	add(sleep > 0 && sleep >= grace, "grace", fmt.Sprintf("its preStop sleep of %s uses up its grace period of %s, so its shutdown is cut short", sleep, grace),
		"Raise terminationGracePeriodSeconds above the sleep and the time that shutdown takes.")
	add(known && sleep < balancerLag && way.endpointGroups(), "neg", "a Google balancer goes on sending to a deleted pod for about a minute, which is longer than its preStop sleep",
		"Sleep for two minutes in preStop, with a longer grace period.")
	add(known && sleep < balancerLag/2 && way.service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal, "local",
		"under externalTrafficPolicy Local, a node that loses its last pod drops traffic until the balancer's next health checks",
		"Sleep in preStop for longer than the balancer's health checks take to fail.")
	return found
}

// servingContainer is the one with the Service's first port, or else the first.
func servingContainer(service *corev1.Service, spec *corev1.PodSpec) *corev1.Container {
	for i := range service.Spec.Ports {
		target, _ := resolve(&service.Spec.Ports[i], spec)
		for k, container := range spec.Containers {
			if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort == target.number }) {
				return &spec.Containers[k]
			}
		}
	}
	return &spec.Containers[0]
}

func hasTargetGate(view kube.View, pod *corev1.Pod) bool {
	namespace := kube.Namespaces.Get(view, "", pod.Namespace)
	return namespace != nil && namespace.Labels["elbv2.k8s.aws/pod-readiness-gate-inject"] == "enabled" ||
		slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
			return strings.HasPrefix(string(gate.ConditionType), "target-health.elbv2.k8s.aws/")
		})
}
