package nodelifecycle

import (
	"errors"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

// evict deletes the pods whose tolerance has run out, whatever their budgets say.
func (c *controller) evict(node *corev1.Node, pods []*corev1.Pod, known *trouble) error {
	taints, now := evictingTaints(node), c.env.Kernel().Elapsed()
	abandoned := nodekit.OutOfService(node) && !kube.NodeReady(node)
	// A pod's time runs on when one taint takes the place of another.
	tainted := map[types.UID]time.Duration{}
	var failures error
	for _, pod := range pods {
		if kube.MirrorPod(pod) {
			continue
		}
		if pod.DeletionTimestamp != nil {
			if abandoned && !collected(pod) {
				failures = errors.Join(failures, nodekit.Disrupt(c.env, pod, "DeletionByPodGC", "PodGC: node is out of service", true))
			}
			continue
		}
		limit, taint := tolerance(pod, taints)
		if taint == nil {
			continue
		}
		since, seen := known.tainted[pod.UID]
		if !seen {
			since = now
		}
		tainted[pod.UID] = since
		if left := since + limit - now; left > 0 {
			c.queue.AddAfter(node.Name, left)
			continue
		}
		message := "Taint manager: deleting due to NoExecute taint " + taint.Key
		failures = errors.Join(failures, nodekit.Disrupt(c.env, pod, "DeletionByTaintManager", message, false))
	}
	known.tainted = tainted
	return failures
}

// tolerance returns the taint that a pod bears for the shortest time, and that
// time. The taint is nil if the pod can stay for good.
func tolerance(pod *corev1.Pod, taints []*corev1.Taint) (limit time.Duration, worst *corev1.Taint) {
	for _, taint := range taints {
		toleration := nodekit.Toleration(pod.Spec.Tolerations, taint)
		if toleration == nil {
			return 0, taint
		}
		if seconds := toleration.TolerationSeconds; seconds != nil {
			if bearable := time.Duration(min(max(*seconds, 0), math.MaxInt32)) * time.Second; worst == nil || bearable < limit {
				limit, worst = bearable, taint
			}
		}
	}
	return limit, worst
}

// collected reports whether only finalizers keep a pod.
func collected(pod *corev1.Pod) bool {
	return kube.PodFinished(pod) && pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
}

func (c *controller) collectOrphans(name string, known *trouble) error {
	pods := kube.PodsOn(c.env.View, name)
	if len(pods) == 0 {
		delete(c.troubled, name)
		return nil
	}
	if left := known.missing.left(c.env.Kernel().Elapsed(), quarantine); left > 0 {
		c.queue.AddAfter(name, left)
		return nil
	}
	if _, err := nodekit.Read(c.env, kube.Nodes, "", name); !apierrors.IsNotFound(err) {
		return err
	}
	var failures error
	for _, pod := range pods {
		if !collected(pod) {
			failures = errors.Join(failures, nodekit.Disrupt(c.env, pod, "DeletionByPodGC", "PodGC: node no longer exists", true))
		}
	}
	return failures
}
