// Package autoscaler keeps the target of each HorizontalPodAutoscaler within
// its bounds. There is no load to follow, so within them the count stays.
package autoscaler

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/lookalike"
	"github.com/upsim/upsim/sim"
)

// period is how often the real controller looks at each autoscaler.
var period = sim.Range{Min: time.Second, Max: 15 * time.Second}

type controller struct {
	env   *control.Env
	queue *control.Queue[sim.Key]
	// byTarget has the bounds of each workload's autoscalers.
	byTarget map[sim.Key][]lookalike.Bounds
	watched  map[schema.GroupKind]bool
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{env: env, byTarget: map[sim.Key][]lookalike.Bounds{}, watched: map[schema.GroupKind]bool{}}
	c.queue = control.NewQueue(env.Actor, c.sync)
	nodekit.Follow(env.View, kube.Typed[kube.Object]{GroupKind: lookalike.Autoscalers}, c.autoscalerChanged)
}

func kindOf(key sim.Key) schema.GroupKind { return schema.GroupKind{Group: key.Group, Kind: key.Kind} }

func (c *controller) autoscalerChanged(old, autoscaler kube.Object) {
	if bounds, valid := lookalike.BoundsOf(old); valid {
		at := slices.Index(c.byTarget[bounds.Target], bounds)
		c.byTarget[bounds.Target] = slices.Delete(c.byTarget[bounds.Target], at, at+1)
		c.check(bounds.Target)
	}
	bounds, valid := lookalike.BoundsOf(autoscaler)
	if !valid {
		return
	}
	c.byTarget[bounds.Target] = append(c.byTarget[bounds.Target], bounds)
	if kind := kindOf(bounds.Target); !c.watched[kind] {
		c.watched[kind] = true
		c.env.View.Watch(kind, func(change kube.Change) { c.check(kube.KeyOf(change.Latest())) })
	}
	c.check(bounds.Target)
}

func (c *controller) check(target sim.Key) {
	if has, wants := c.counts(target); has != wants {
		c.queue.AddAfter(target, period.Draw(c.env.Rand()))
	}
}

// counts returns the replicas that a workload asks for, and those that it should.
func (c *controller) counts(target sim.Key) (has, wants int32) {
	// The real controller leaves alone the pods that two autoscalers select.
	if len(c.byTarget[target]) != 1 {
		return 0, 0
	}
	switch workload := c.env.View.Get(kindOf(target), target.Namespace, target.Name).(type) {
	case *appsv1.Deployment:
		has = ptr.Deref(workload.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		has = ptr.Deref(workload.Spec.Replicas, 1)
	case *appsv1.ReplicaSet:
		has = ptr.Deref(workload.Spec.Replicas, 1)
	case *unstructured.Unstructured:
		if deployer := lookalike.Deployment(workload); deployer != nil {
			has = ptr.Deref(deployer.Spec.Replicas, 1)
		} else if set := lookalike.ReplicaSet(workload); set != nil {
			has = ptr.Deref(set.Spec.Replicas, 1)
		}
	}
	// Scaling to zero by hand turns an autoscaler off.
	if has == 0 {
		return 0, 0
	}
	bounds := c.byTarget[target][0]
	return has, min(max(has, bounds.Least), bounds.Most)
}

func (c *controller) sync(target sim.Key) error {
	has, wants := c.counts(target)
	if has == wants {
		return nil
	}
	// The version keeps a view that lags from undoing a newer count.
	version := c.env.View.Get(kindOf(target), target.Namespace, target.Name).GetResourceVersion()
	_, err := c.env.API.Write(kube.Request{
		Verb: kube.Patch, Kind: kindOf(target), Namespace: target.Namespace, Name: target.Name, Subresource: "scale",
		PatchType: types.MergePatchType, Patch: fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"replicas":%d}}`, version, wants),
		Note: fmt.Sprintf("scaled from %d to %d, to be within its autoscaler's bounds", has, wants),
	})
	return control.IgnoreNotFound(err)
}
