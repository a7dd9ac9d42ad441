// Package deployment moves each Deployment's replicas from its old ReplicaSets
// to the one that holds its template.
package deployment

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

type controller struct {
	env  *control.Env
	loop *control.Loop
	sets *control.Dependents[*appsv1.ReplicaSet]
	// wanted and held are the templates of Deployments and of ReplicaSets.
	wanted *control.Memo[*appsv1.Deployment, control.Fingerprint]
	held   *control.Memo[*appsv1.ReplicaSet, control.Fingerprint]
	// awaited maps a ReplicaSet to the Deployment that waits for its pods to change.
	awaited map[types.UID]types.NamespacedName
}

// rollout is one sync of one Deployment.
type rollout struct {
	*controller
	deployment *appsv1.Deployment
	// sets are oldest first. newSet is the one that holds the template, or nil.
	sets   []*appsv1.ReplicaSet
	newSet *appsv1.ReplicaSet

	replicas, maxSurge, minAvailable int32
	collisions                       *int32
	// created and refused are what came of creating the new set in this sync.
	created bool
	refused error
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{awaited: map[types.UID]types.NamespacedName{}}
	c.loop = control.NewLoop(env, kube.Deployments.GroupKind, c.sync)
	c.env = c.loop.Env
	c.sets = control.WatchDependents(c.env, kube.ReplicaSets, kube.Deployments.GroupKind, nil, c.loop.Add)
	c.wanted = control.NewMemo(env, kube.Deployments.GroupKind, func(deployment *appsv1.Deployment) control.Fingerprint {
		return control.FingerprintOf(withoutHash(deployment.Spec.Template))
	})
	c.held = control.NewMemo(env, kube.ReplicaSets.GroupKind, func(set *appsv1.ReplicaSet) control.Fingerprint {
		return control.FingerprintOf(withoutHash(set.Spec.Template))
	})
	env.View.Watch(kube.Pods.GroupKind, func(change kube.Change) {
		if len(c.awaited) == 0 {
			return
		}
		if owner := metav1.GetControllerOfNoCopy(cmp.Or(change.Old, change.New)); owner != nil {
			if name, ok := c.awaited[owner.UID]; ok {
				delete(c.awaited, owner.UID)
				c.loop.Add(name)
			}
		}
	})
}

func withoutHash(template corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	if _, hashed := template.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hashed {
		template.Labels = maps.Clone(template.Labels)
		delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	}
	return &template
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	deployment := kube.Deployments.Get(c.env.View, name.Namespace, name.Name)
	if deployment == nil {
		return nil
	}
	sets, err := c.sets.Claim(deployment, nil)
	if err != nil {
		return err
	}
	slices.SortFunc(sets, control.OldestFirst)
	r := &rollout{controller: c, deployment: deployment, sets: sets, collisions: deployment.Status.CollisionCount}
	r.resolveLimits()
	r.findNewSet()
	// A status without the step could say that a new generation is rolled out.
	if err := r.step(); err != nil && r.refused == nil {
		return err
	}
	complete, err := r.report()
	if err == nil && (complete || deployment.Spec.Paused) {
		err = r.prune()
	}
	return cmp.Or(err, r.refused)
}

func (r *rollout) resolveLimits() {
	r.replicas = ptr.Deref(r.deployment.Spec.Replicas, 1)
	r.minAvailable = r.replicas
	limits := r.deployment.Spec.Strategy.RollingUpdate
	if r.recreates() || limits == nil {
		return
	}
	r.maxSurge = control.Scaled(limits.MaxSurge, r.replicas, true)
	maxUnavailable := control.Scaled(limits.MaxUnavailable, r.replicas, false)
	if r.maxSurge == 0 && maxUnavailable == 0 {
		maxUnavailable = 1
	}
	r.minAvailable = max(0, r.replicas-maxUnavailable)
}

func (r *rollout) recreates() bool {
	return r.deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
}

func (r *rollout) step() error {
	if r.deployment.DeletionTimestamp != nil {
		return nil
	}
	if err := r.refreshNewSet(); err != nil {
		return err
	}
	switch {
	case r.deployment.Spec.Paused || r.rescaled():
		return r.rescale()
	case r.recreates():
		return r.recreate()
	}
	return r.roll()
}

func size(set *appsv1.ReplicaSet) int32 { return ptr.Deref(set.Spec.Replicas, 1) }

func observed(set *appsv1.ReplicaSet) bool { return set.Status.ObservedGeneration >= set.Generation }

// total is the number of pods that all sets ask for.
func (r *rollout) total() (total int32) {
	for _, set := range r.sets {
		total += size(set)
	}
	return total
}

// setsThat returns a list of the caller's own, oldest first.
func (r *rollout) setsThat(are func(*appsv1.ReplicaSet) bool) (sets []*appsv1.ReplicaSet) {
	for _, set := range r.sets {
		if are(set) {
			sets = append(sets, set)
		}
	}
	return sets
}

func active(set *appsv1.ReplicaSet) bool { return size(set) > 0 }

func (r *rollout) old(set *appsv1.ReplicaSet) bool { return set != r.newSet }

func (r *rollout) oldAndActive(set *appsv1.ReplicaSet) bool { return r.old(set) && active(set) }
