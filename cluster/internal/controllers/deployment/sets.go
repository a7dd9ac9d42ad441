package deployment

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

const (
	revisionKey        = "deployment.kubernetes.io/revision"
	revisionHistoryKey = "deployment.kubernetes.io/revision-history"
	desiredReplicasKey = "deployment.kubernetes.io/desired-replicas"
	maxReplicasKey     = "deployment.kubernetes.io/max-replicas"

	longestRevisionHistory = 2000
)

// number reads an annotation, and gives zero if it is missing or no number.
func number(set *appsv1.ReplicaSet, key string) int {
	value, _ := strconv.Atoi(set.Annotations[key])
	return value
}

// findNewSet takes the oldest set that holds the template, whatever its hash.
func (r *rollout) findNewSet() {
	wanted := r.wanted.Of(r.deployment)
	at := slices.IndexFunc(r.sets, func(set *appsv1.ReplicaSet) bool { return r.held.Of(set) == wanted })
	if at < 0 {
		// Equal quantities can be spelled differently, as 1Ki and 1024 are.
		at = slices.IndexFunc(r.sets, func(set *appsv1.ReplicaSet) bool {
			return fieldpath.Same(withoutHash(set.Spec.Template), withoutHash(r.deployment.Spec.Template))
		})
	}
	if at >= 0 {
		r.newSet = r.sets[at]
		r.held.Set(r.newSet, wanted)
	}
}

func (r *rollout) nextRevision() int {
	highest := 0
	for _, set := range r.sets {
		if r.old(set) {
			highest = max(highest, number(set, revisionKey))
		}
	}
	return highest + 1
}

// inherit returns a set's annotations with those of the Deployment. It copies
// them only if that changes any.
func (r *rollout) inherit(annotations map[string]string) (_ map[string]string, changed bool) {
	for key, value := range r.deployment.Annotations { // any order
		switch key {
		case revisionKey, revisionHistoryKey, desiredReplicasKey, maxReplicasKey, corev1.LastAppliedConfigAnnotation, appsv1.DeprecatedRollbackTo:
			continue
		}
		if have, ok := annotations[key]; !ok || have != value {
			if !changed {
				annotations, changed = control.With(annotations), true
			}
			annotations[key] = value
		}
	}
	return annotations, changed
}

// refreshNewSet passes on what a Deployment can change without a rollout, and
// gives the highest revision to a set that it has gone back to.
func (r *rollout) refreshNewSet() error {
	if r.newSet == nil {
		return nil
	}
	annotations, changed := r.inherit(r.newSet.Annotations)
	note := "follows its Deployment"
	if revision := r.nextRevision(); number(r.newSet, revisionKey) < revision {
		former := annotations[revisionKey]
		annotations, changed = control.With(annotations, revisionKey, strconv.Itoa(revision)), true
		note = "holds the template again, as revision " + annotations[revisionKey]
		if former != "" {
			history := strings.TrimPrefix(annotations[revisionHistoryKey]+","+former, ",")
			for len(history) > longestRevisionHistory {
				_, history, _ = strings.Cut(history, ",")
			}
			annotations[revisionHistoryKey] = history
		}
	}
	if !changed && r.newSet.Spec.MinReadySeconds == r.deployment.Spec.MinReadySeconds {
		return nil
	}
	next := *r.newSet
	next.Annotations, next.Spec.MinReadySeconds = annotations, r.deployment.Spec.MinReadySeconds
	return r.update(r.newSet, &next, note)
}

func (r *rollout) createNewSet(replicas int32) error {
	deployment, wanted := r.deployment, r.wanted.Of(r.deployment)
	var name, hash string
	for {
		hash = wanted.Hash(ptr.Deref(r.collisions, 0))
		name = deployment.Name[:min(len(deployment.Name), validation.DNS1123SubdomainMaxLength-1-len(hash))] + "-" + hash
		if kube.ReplicaSets.Get(r.env.View, deployment.Namespace, name) == nil {
			break
		}
		r.collisions = ptr.To(ptr.Deref(r.collisions, 0) + 1)
	}
	template, selector := deployment.Spec.Template, ptr.Deref(deployment.Spec.Selector, metav1.LabelSelector{})
	template.Labels = control.With(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	selector.MatchLabels = control.With(selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	revision := strconv.Itoa(r.nextRevision())
	annotations, _ := r.inherit(r.sized(map[string]string{revisionKey: revision}))
	set, err := control.Send(r.env, kube.Create, &appsv1.ReplicaSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: kube.ReplicaSets.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: deployment.Namespace, Name: name, OwnerReferences: control.ControlledBy(deployment),
			Labels: template.Labels, Annotations: annotations,
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, MinReadySeconds: deployment.Spec.MinReadySeconds, Selector: &selector, Template: template},
	}, "revision "+revision+" of "+deployment.Name)
	if err != nil {
		r.refused = fmt.Errorf("new replica set %q: %w", name, err)
		return err
	}
	r.held.Set(set, wanted)
	r.sets, r.newSet, r.created = append(r.sets, set), set, true
	return nil
}

// sized notes on a set what its Deployment asked for, which a later change of
// scale is measured against.
func (r *rollout) sized(annotations map[string]string) map[string]string {
	return control.With(annotations,
		desiredReplicasKey, strconv.Itoa(int(r.replicas)), maxReplicasKey, strconv.Itoa(int(r.replicas+r.maxSurge)))
}

func (r *rollout) scale(set *appsv1.ReplicaSet, replicas int32) error {
	next := *set
	next.Annotations, next.Spec.Replicas = r.sized(set.Annotations), &replicas
	if size(set) == replicas && maps.Equal(set.Annotations, next.Annotations) {
		return nil
	}
	age := "new"
	if r.old(set) {
		age = "old"
	}
	return r.update(set, &next, fmt.Sprintf("scales the %s set from %d to %d", age, size(set), replicas))
}

// update writes a set whose template stays as it is.
func (r *rollout) update(set, next *appsv1.ReplicaSet, note string) error {
	stored, err := control.Send(r.env, kube.Update, next, note)
	if err != nil {
		return err
	}
	r.held.Set(stored, r.held.Of(set))
	r.sets[slices.Index(r.sets, set)] = stored
	if r.newSet == set {
		r.newSet = stored
	}
	return nil
}

// prune deletes the empty sets beyond the history limit, lowest revision first.
func (r *rollout) prune() error {
	limit := int(ptr.Deref(r.deployment.Spec.RevisionHistoryLimit, math.MaxInt32))
	if len(r.sets) <= limit {
		return nil
	}
	old := r.setsThat(func(set *appsv1.ReplicaSet) bool { return r.old(set) && set.DeletionTimestamp == nil })
	slices.SortStableFunc(old, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(number(a, revisionKey), number(b, revisionKey)) })
	for _, set := range old[:max(0, len(old)-limit)] {
		if !active(set) && set.Status.Replicas == 0 && observed(set) {
			if err := r.env.Remove(set, "beyond the revision history limit"); err != nil {
				return err
			}
		}
	}
	return nil
}
