package operators

import (
	"net/http"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

const (
	drainCleaner = "strimzi-drain-cleaner.strimzi.io"
	// strimziPeriod is the most time between two reconciliations.
	strimziPeriod = 2 * time.Minute
)

// strimzi rolls a broker itself, once its drain cleaner has seen the eviction.
var strimzi = &operator{
	name: "strimzi", selector: labelled("strimzi.io/name", ""), group: byLabel("strimzi.io/name"), returns: standin.Anywhere,
	advice: "Strimzi moves a broker only if its drain cleaner sees the eviction, and while the other brokers are ready. Install the drain cleaner, " +
		"or let the Kafka resource's budget allow one disruption. With STRIMZI_DENY_EVICTION, kubectl drain has to be run again.",
	review: func(s *Stage, pod *corev1.Pod) error {
		installed := slices.ContainsFunc(kube.ValidatingWebhooks.List(s.view, ""), func(c *admissionv1.ValidatingWebhookConfiguration) bool {
			return slices.ContainsFunc(c.Webhooks, func(hook admissionv1.ValidatingWebhook) bool { return hook.Name == drainCleaner })
		})
		name := pod.Labels["strimzi.io/name"]
		if !installed || !strings.HasSuffix(name, "-kafka") && !strings.HasSuffix(name, "-zookeeper") {
			return nil
		}
		if s.ask(pod); s.letsEvictionsThrough() {
			return nil
		}
		return denial(drainCleaner, http.StatusInternalServerError, "The pod will be rolled by the Strimzi Cluster Operator")
	},
	react: func(s *Stage, pods []*corev1.Pod) error {
		for _, pod := range pods {
			switch at, asked := s.asked[pod.UID]; {
			case !asked || slices.ContainsFunc(pods, func(other *corev1.Pod) bool { return other != pod && unready(other) }) || pod.DeletionTimestamp != nil:
			case s.kernel.Elapsed()-at < strimziPeriod:
				s.lookAgain()
			default:
				return s.remove(pod, "rolled by its operator, as the drain cleaner asked")
			}
		}
		return nil
	},
}

func (s *Stage) letsEvictionsThrough() bool {
	return slices.ContainsFunc(kube.Deployments.List(s.view, ""), func(deployment *appsv1.Deployment) bool {
		return slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
			return slices.Contains(container.Env, corev1.EnvVar{Name: "STRIMZI_DENY_EVICTION", Value: "false"})
		})
	})
}
