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
	loop
	all  *Operators
	name string

	phase     phase
	manifest  *payload.Manifest
	workloads []*payload.Manifest
	rollout   *sim.Timer
	// versions is the status.versions of the last manifest that was reached.
	versions any
	ailments []*Ailment
	// cured holds the types of condition that must be set healthy again.
	cured []string
	// poolTrouble is set while a degraded pool holds back minor updates.
	poolTrouble func()
	// poolPaused is set while the update waits for a control plane that is paused.
	poolPaused func()
}

// Ailment is what is wrong with an operator: it is slow, or reports a condition.
type Ailment struct {
	Delay     time.Duration
	Condition api.Condition
}

// Afflict makes an operator unwell until it is cured.
func (o *Operators) Afflict(name string, ailment Ailment) (cure func()) {
	return o.operator(name).afflict(ailment)
}

func (o *operator) afflict(ailment Ailment) (cure func()) {
	o.ailments = append(o.ailments, &ailment)
	o.wake()
	return func() {
		o.ailments = slices.DeleteFunc(o.ailments, func(other *Ailment) bool { return other == &ailment })
		o.cured = append(o.cured, ailment.Condition.Type)
		o.wake()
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
		delay := o.all.rollout.Draw(o.actor.Rand())
		for _, ailment := range o.ailments {
			delay += ailment.Delay
		}
		o.rollout = o.actor.After(delay, o.rolledOut)
	}
	if o.phase == awaitingNodes && (o.name != machineConfig || o.all.pools == nil || o.all.pools.controlPlaneUpdated()) {
		o.phase = done
		o.versions, _, _ = unstructured.NestedFieldNoCopy(o.manifest.Object.Object, "status", "versions")
	}
	if o.name == machineConfig && o.all.pools != nil {
		o.followPools()
	}
	return o.report()
}

func (o *operator) rolledOut() {
	o.phase = awaitingNodes
	if o.name == machineConfig {
		o.all.updateNodes()
	}
	o.wake()
}

func (o *operator) followPools() {
	pools := o.all.pools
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
func (o *operator) reportWhile(holds bool, cure *func(), condition api.Condition) {
	switch {
	case holds && *cure == nil:
		*cure = o.afflict(Ailment{Condition: condition})
	case !holds && *cure != nil:
		(*cure)()
		*cure = nil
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
