// Package operators stands in for the operators that keep a disruption budget at
// zero on purpose, and answer a drain. Each has one file, which says how to
// recognise its pods and what it does.
package operators

import (
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/standin"
	"github.com/upsim/upsim/sim"
)

// operator is one of them.
type operator struct {
	name string
	// selector and group pick its pods, and say which of them belong together.
	selector *metav1.LabelSelector
	group    func(*corev1.Pod) string
	// returns is how a pod comes back that no modelled controller owns.
	returns standin.Way
	// react is called for each group soon after any change to pods or nodes.
	react func(*Stage, []*corev1.Pod) error
	// review, if set, is its webhook for evictions.
	review func(*Stage, *corev1.Pod) error
	// advice says what to do when it really blocks.
	advice string
}

var all = []*operator{cloudNativePG, longhorn, rook, kubeVirt, strimzi, eck, zalando}

// reaction is about how long an operator takes to notice something.
const reaction = 5 * time.Second

// Stage is the cluster as the operators see it.
type Stage struct {
	kernel  *sim.Kernel
	cluster *cluster.Cluster
	view    kube.View
	warn    invariants.Warn
	warned  map[string]bool
	// asked has the pods whose eviction a webhook has turned into work, by when.
	asked map[types.UID]time.Duration
	// replaced has those that need not come back.
	replaced map[types.UID]bool
	// budgets has the ones that an operator took away and will put back.
	budgets map[sim.Key]*policyv1.PodDisruptionBudget
	loops   []*standin.Loop
}

// New returns a stage on which nothing runs yet.
func New(kernel *sim.Kernel, c *cluster.Cluster, warn invariants.Warn) *Stage {
	return &Stage{
		kernel: kernel, cluster: c, view: c.View(), warn: warn, warned: map[string]bool{},
		asked: map[types.UID]time.Duration{}, replaced: map[types.UID]bool{}, budgets: map[sim.Key]*policyv1.PodDisruptionBudget{},
	}
}

func of(pod *corev1.Pod) *operator {
	for _, o := range all {
		if kube.Matches(o.selector, pod.Labels) {
			return o
		}
	}
	return nil
}

// Operated reports whether a pod is one of these operators'.
func Operated(pod *corev1.Pod) bool { return of(pod) != nil }

// Advice says what to do about such a pod when it blocks a drain, or nothing for any other.
func Advice(pod *corev1.Pod) string {
	if o := of(pod); o != nil {
		return o.advice
	}
	return ""
}

// Way says how a pod comes back.
func (s *Stage) Way(pod *corev1.Pod) standin.Way {
	if s.replaced[pod.UID] {
		return standin.Never
	} else if o := of(pod); o != nil {
		return o.returns
	}
	return standin.ToItsNode
}

// Start runs the operators whose pods the cluster has.
func (s *Stage) Start() {
	namespaces := map[*operator][]string{}
	for _, pod := range kube.Pods.List(s.view, "") {
		if o := of(pod); o != nil {
			namespaces[o] = invariants.With(namespaces[o], pod.Namespace)
		}
	}
	for _, o := range all {
		if len(namespaces[o]) > 0 {
			s.start(o, namespaces[o])
		}
	}
}

func (s *Stage) start(o *operator, namespaces []string) {
	loop := &standin.Loop{Actor: standin.NewActor(s.kernel, o.name)}
	loop.Sync = func() (err error) {
		for _, namespace := range namespaces {
			groups := map[string][]*corev1.Pod{}
			for _, pod := range kube.Pods.Select(s.view, namespace, o.selector) {
				if !kube.PodFinished(pod) {
					groups[o.group(pod)] = append(groups[o.group(pod)], pod)
				}
			}
			for _, name := range slices.Sorted(maps.Keys(groups)) {
				err = errors.Join(err, o.react(s, groups[name]))
			}
		}
		return err
	}
	wake := func(kube.Change) { loop.WakeAfter(reaction) }
	s.loops = append(s.loops, loop)
	s.view.Watch(kube.Nodes.GroupKind, wake)
	s.view.Watch(kube.Pods.GroupKind, wake)
	if wake(kube.Change{}); o.review != nil {
		s.cluster.ReviewEvictions(func(pod *corev1.Pod) error {
			if of(pod) != o || !invariants.Present(pod) {
				return nil
			}
			wake(kube.Change{})
			return o.review(s, pod)
		})
	}
}
