package openshift

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/standin"
	"github.com/upsim/upsim/sim"
)

type phase int

const (
	idle phase = iota
	awaitingWorkloads
	rollingOut
	awaitingNodes
	done
)

// operator is the stand-in for one ClusterOperator.
type operator struct {
	standin.Loop
	all  *Operators
	name string

	phase     phase
	manifest  *payload.Manifest
	workloads []*payload.Manifest
	rollout   *sim.Timer
	// versions is the status.versions of the last manifest that was reached.
	versions     any
	disturbances []*disturbance
	// healed holds the types of condition that must be set healthy again.
	healed []string
	// poolTrouble is set while a degraded pool holds back minor updates.
	poolTrouble func()
	// poolPaused is set while the update waits for a control plane that is paused.
	poolPaused func()
}

// disturbance is what is wrong with an operator: it is slow, or reports a condition.
type disturbance struct {
	Delay     time.Duration
	Condition api.Condition
}

// Disturb implements [faults.Operators].
func (o *Operators) Disturb(name string, delay time.Duration, c metav1.Condition) (heal func()) {
	return o.operator(name).disturb(disturbance{Delay: delay, Condition: api.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message}})
}

func (o *operator) disturb(d disturbance) (heal func()) {
	o.disturbances = append(o.disturbances, &d)
	o.Wake()
	return func() {
		o.disturbances = slices.DeleteFunc(o.disturbances, func(other *disturbance) bool { return other == &d })
		o.healed = append(o.healed, d.Condition.Type)
		o.Wake()
	}
}

func (o *operator) aim(manifest *payload.Manifest, workloads []*payload.Manifest) {
	o.rollout.Stop()
	o.manifest, o.workloads, o.phase = manifest, workloads, awaitingWorkloads
	if manifest == nil {
		o.phase = idle
	}
}

func (o *operator) sync() error {
	if o.phase == awaitingWorkloads && !slices.ContainsFunc(o.workloads, o.behind) {
		o.phase = rollingOut
		delay := o.all.rollout.Draw(o.Actor.Rand())
		for _, d := range o.disturbances {
			delay += d.Delay
		}
		o.rollout = o.Actor.After(delay, o.rolledOut)
	}
	if o.phase == awaitingNodes && (o.name != machineConfig || o.all.nodes == nil || o.all.nodes.ControlPlaneUpdated()) {
		o.phase = done
		o.versions, _, _ = unstructured.NestedFieldNoCopy(o.manifest.Object.Object, "status", "versions")
	}
	if pools, ok := o.all.nodes.(*Pools); ok && o.name == machineConfig {
		o.followPools(pools)
	}
	return o.report()
}

func (o *operator) rolledOut() {
	o.phase = awaitingNodes
	if o.name == machineConfig {
		o.all.updateNodes()
	}
	o.Wake()
}

func (o *operator) followPools(pools *Pools) {
	o.reportWhile(slices.ContainsFunc(pools.all(), pools.degraded), &o.poolTrouble, api.Condition{
		Type: api.Upgradeable, Status: metav1.ConditionFalse, Reason: "DegradedPool", Message: "A node pool is degraded.",
	})
	paused := func(pool *api.MachineConfigPool) bool {
		return pool.Name == api.MasterPool && pool.Spec.Paused && !pools.updated(pool)
	}
	o.reportWhile(o.phase == awaitingNodes && slices.ContainsFunc(pools.all(), paused), &o.poolPaused, api.Condition{
		Type: api.Degraded, Status: metav1.ConditionTrue, Reason: "RequiredPoolsFailed", Message: "The pool master is paused, and the update needs it.",
	})
}

// reportWhile keeps a condition up for as long as its cause holds.
func (o *operator) reportWhile(holds bool, heal *func(), condition api.Condition) {
	switch {
	case holds && *heal == nil:
		*heal = o.disturb(disturbance{Condition: condition})
	case !holds && *heal != nil:
		(*heal)()
		*heal = nil
	}
}

// behind reports whether a workload has yet to roll out the manifest's images.
func (o *operator) behind(manifest *payload.Manifest) bool {
	live := o.all.cluster.View().Get(kube.KindOf(manifest.Object), manifest.Key.Namespace, manifest.Key.Name)
	if live == nil || !rolledOut(live) {
		return true
	}
	running := kube.TemplateOf(live).Spec.Containers
	return slices.ContainsFunc(kube.TemplateOf(manifest.Typed.(kube.Object)).Spec.Containers, func(wanted corev1.Container) bool {
		return !slices.ContainsFunc(running, func(container corev1.Container) bool {
			return container.Name == wanted.Name && container.Image == cmp.Or(wanted.Image, container.Image)
		})
	})
}

func rolledOut(workload kube.Object) bool {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		replicas := *w.Spec.Replicas
		return w.Status.ObservedGeneration >= w.Generation &&
			w.Status.UpdatedReplicas == replicas && w.Status.Replicas == replicas && w.Status.AvailableReplicas == replicas
	case *appsv1.StatefulSet:
		return w.Status.ObservedGeneration >= w.Generation &&
			w.Status.UpdatedReplicas == *w.Spec.Replicas && w.Status.AvailableReplicas == *w.Spec.Replicas
	case *appsv1.DaemonSet:
		return w.Status.ObservedGeneration >= w.Generation &&
			w.Status.UpdatedNumberScheduled == w.Status.DesiredNumberScheduled && w.Status.NumberAvailable == w.Status.DesiredNumberScheduled
	}
	return false
}

// fields is the JSON of a merge patch.
type fields = map[string]any
