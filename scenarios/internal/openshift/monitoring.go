package openshift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

const (
	dropClaimAnnotation = "openshift.io/cluster-monitoring-drop-pvc"
	nameLabel           = "app.kubernetes.io/name"
	rebalancePoll       = 10 * time.Second
	rebalanceTimeout    = 5 * time.Minute
)

type monitoredWorkload struct{ namespace, name string }

var monitoredWorkloads = []monitoredWorkload{
	{"openshift-monitoring", "prometheus"},
	{"openshift-monitoring", "alertmanager"},
	{"openshift-user-workload-monitoring", "prometheus"},
	{"openshift-user-workload-monitoring", "thanos-ruler"},
}

// spreadCheck is the monitoring operator's check for a single point of failure.
type spreadCheck struct {
	standin.Loop
	operator    *operator
	view        kube.View
	message     string
	heal        func()
	rebalancing bool
}

func watchMonitoring(stoodIn *operator) {
	check := &spreadCheck{operator: stoodIn, view: stoodIn.all.cluster.View()}
	check.Loop = standin.Loop{Actor: stoodIn.Actor, Sync: check.sync}
	wake := func(change kube.Change) {
		namespace := change.Latest().GetNamespace()
		if slices.ContainsFunc(monitoredWorkloads, func(w monitoredWorkload) bool { return w.namespace == namespace }) {
			check.Wake()
		}
	}
	check.view.Watch(kube.Pods.GroupKind, wake)
	check.view.Watch(kube.Claims.GroupKind, wake)
	check.Wake()
}

func (c *spreadCheck) sync() error {
	if c.rebalancing {
		return nil
	}
	var lines []string
	for _, workload := range monitoredWorkloads {
		pods := c.sharingOneNode(workload)
		if len(pods) == 0 {
			continue
		}
		lines = append(lines, fmt.Sprintf("Every pod of %s=%s in namespace %s is on one node and has a volume.", nameLabel, workload.name, workload.namespace))
		if moves := c.permittedMoves(pods); len(moves) > 0 && !c.rebalancing {
			c.rebalancing = true
			c.Actor.Go(func() { c.rebalance(workload, moves) })
		}
	}
	if len(lines) > 0 {
		lines = append(lines, `To move a pod, at the price of its data, annotate its claim with `+dropClaimAnnotation+`: "yes".`)
	}
	if message := strings.Join(lines, "\n"); message != c.message {
		if c.heal != nil {
			c.heal()
		}
		c.message, c.heal = message, nil
		if message != "" {
			c.heal = c.operator.disturb(disturbance{Condition: api.Condition{
				Type: api.Upgradeable, Status: metav1.ConditionFalse, Reason: "WorkloadSinglePointOfFailure", Message: message,
			}})
		}
	}
	return nil
}

func (c *spreadCheck) running(workload monitoredWorkload) []*corev1.Pod {
	pods := kube.Pods.Select(c.view, workload.namespace, &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: workload.name}})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
}

// sharingOneNode returns the workload's pods if it fails the check.
func (c *spreadCheck) sharingOneNode(workload monitoredWorkload) []*corev1.Pod {
	pods := c.running(workload)
	if len(pods) < 2 || c.claimOf(pods[0]) == nil ||
		slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != pods[0].Spec.NodeName }) {
		return nil
	}
	// One node cannot be highly available, so nothing is asked of it.
	if len(c.view.List(kube.Nodes.GroupKind, "")) < 2 {
		return nil
	}
	return pods
}

func (c *spreadCheck) claimOf(pod *corev1.Pod) *corev1.PersistentVolumeClaim {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			return kube.Claims.Get(c.view, pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return nil
}

type move struct {
	pod   *corev1.Pod
	claim *corev1.PersistentVolumeClaim
}

// permittedMoves lists the annotated claims, newest first, sparing one.
func (c *spreadCheck) permittedMoves(pods []*corev1.Pod) []move {
	var moves []move
	for _, pod := range pods {
		if claim := c.claimOf(pod); claim != nil && claim.Annotations[dropClaimAnnotation] == "yes" {
			moves = append(moves, move{pod, claim})
		}
	}
	slices.SortFunc(moves, func(a, b move) int {
		return cmp.Or(b.claim.CreationTimestamp.Compare(a.claim.CreationTimestamp.Time), strings.Compare(b.pod.Name, a.pod.Name))
	})
	return moves[:min(len(moves), len(pods)-1)]
}

func (c *spreadCheck) rebalance(workload monitoredWorkload, moves []move) {
	kernel, cluster := c.Actor.Kernel(), c.operator.all.cluster
	// A request that fails for good leaves the check failing, which is the report of it.
	attempt := func(request func() error) { _ = admin.Persist(kernel, request) }
	remove := func(object kube.Object) {
		attempt(func() error {
			if live := c.view.Get(kube.KindOf(object), object.GetNamespace(), object.GetName()); live == nil || live.GetUID() != object.GetUID() {
				return nil
			}
			_, err := cluster.Write(kube.Request{
				Verb: kube.Delete, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(), Note: "to move it to another node",
			})
			return err
		})
	}
	cordon := func(node string, unschedulable bool) {
		attempt(func() error {
			return admin.MergePatch(cluster, kube.Nodes.GroupKind, "", node, fields{"spec": fields{"unschedulable": unschedulable}}, "while a pod moves")
		})
	}
	for _, move := range moves {
		cordon(move.pod.Spec.NodeName, true)
		if volume := kube.Volumes.Get(c.view, "", move.claim.Spec.VolumeName); volume != nil && volume.Labels[corev1.LabelTopologyZone] != "" {
			remove(move.claim)
		}
		remove(move.pod)
		cordon(move.pod.Spec.NodeName, false)
	}
	for waited := time.Duration(0); waited < rebalanceTimeout; waited += rebalancePoll {
		kernel.Sleep(rebalancePoll)
		if len(c.running(workload)) >= 2 && len(c.sharingOneNode(workload)) == 0 {
			break
		}
	}
	for _, pod := range c.running(workload) {
		if claim := c.claimOf(pod); claim != nil && claim.Annotations[dropClaimAnnotation] != "" {
			attempt(func() error {
				patch := fields{"metadata": fields{"annotations": fields{dropClaimAnnotation: nil}}}
				return admin.MergePatch(cluster, kube.Claims.GroupKind, claim.Namespace, claim.Name, patch, "")
			})
		}
	}
	c.rebalancing = false
	c.Wake()
}
