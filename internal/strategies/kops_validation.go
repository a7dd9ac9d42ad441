package strategies

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/sim"
)

const (
	kopsGroupLabel    = "kops.k8s.io/instancegroup"
	validationTimeout = 15 * time.Minute
	validationFailure = "cluster did not validate"
	validationPoll    = 30 * time.Second
	// validationRepeat is the time between the two passes that are needed.
	validationRepeat = 10 * time.Second
)

// validateCluster waits until the nodes and the critical pods are ready.
func validateCluster(p *poolUpdate, replacement string) error {
	deadline := p.after(validationTimeout)
	for passes := 0; p.failure == nil; {
		problem := p.invalid(replacement)
		switch {
		case problem == nil && passes > 0:
			return nil
		case problem == nil:
			passes++
			p.kernel.Sleep(validationRepeat)
		case p.kernel.Elapsed() >= deadline:
			problem.Message = fmt.Sprintf("%s within %s: %s", validationFailure, short(validationTimeout), problem.Message)
			return p.giveUp(*problem)
		default:
			passes = 0
			p.kernel.Sleep(validationPoll)
		}
	}
	return errStopped
}

func (p *poolUpdate) invalid(replacement string) *Problem {
	if replacement != "" && p.nodes.get(replacement) == nil {
		return &Problem{
			Subject: nodeKey(replacement), Message: "machine " + replacement + " has not yet joined the cluster",
			Advice: "Check the zone's capacity, the account's quota, and that a new machine can reach the API server.",
		}
	}
	// The nodes of other groups of workers are no concern of this one.
	for _, group := range p.pools {
		if group != p && !group.ControlPlane {
			continue
		}
		for _, n := range group.old {
			for _, name := range []string{n.Name, n.replacement} {
				if name == "" {
					continue
				}
				if node := p.nodes.get(name); node != nil && !ready(node) {
					return &Problem{Subject: nodeKey(name), Message: "node " + name + " is not ready", Advice: "Repair the node, or remove it from the cluster."}
				}
			}
		}
	}
	if pod := p.unreadyCriticalPod(); pod != nil {
		return &Problem{
			Subject: podKey(pod), Pod: pod, Message: fmt.Sprintf("%s pod %s is not ready", pod.Spec.PriorityClassName, pod.Name),
			Advice: "kOps waits for every pod of a critical priority class: repair this one, or give it another class.",
		}
	}
	return nil
}

// criticalPods has the pods that may be critical and not ready, to save listing all for each poll.
type criticalPods struct {
	suspects map[string]types.NamespacedName
}

func (e *Engine) unreadyCriticalPod() *corev1.Pod {
	if e.critical == nil {
		list := read(e, func() (*corev1.PodList, error) {
			return e.Kubernetes.CoreV1().Pods("").List(e.ctx, metav1.ListOptions{})
		})
		e.critical = &criticalPods{suspects: map[string]types.NamespacedName{}}
		suspect := func(key sim.Key) {
			e.critical.suspects[key.String()] = types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
		}
		for i := range list.Items {
			if failsValidation(&list.Items[i]) {
				suspect(podKey(&list.Items[i]))
			}
		}
		e.Watcher.Watch(schema.GroupKind{Kind: "Pod"}, suspect)
	}
	for _, key := range slices.Sorted(maps.Keys(e.critical.suspects)) {
		name, listed := e.critical.suspects[key]
		if !listed {
			continue // another task has looked at it
		}
		pod := read(e, func() (*corev1.Pod, error) {
			pod, err := e.Kubernetes.CoreV1().Pods(name.Namespace).Get(e.ctx, name.Name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return nil, nil
			}
			return pod, err
		})
		if pod != nil && failsValidation(pod) {
			return pod
		}
		delete(e.critical.suspects, key)
	}
	return nil
}

func failsValidation(pod *corev1.Pod) bool {
	return critical(pod) && !drain.Finished(pod) && !podReady(pod)
}

func critical(pod *corev1.Pod) bool {
	return pod.Spec.PriorityClassName == "system-cluster-critical" || pod.Spec.PriorityClassName == "system-node-critical"
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
