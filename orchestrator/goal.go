package orchestrator

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/filter"
	"github.com/upsim/upsim/orchestrator/payload"
)

// goal is what passes apply. A change to any of it cancels the running pass.
type goal struct {
	release *payload.Release
	filter  filter.Filter
	force   bool
	// owner is the UID of the ClusterVersion.
	owner types.UID
}

func newGoal(cv *api.ClusterVersion, release *payload.Release, settings *settings) goal {
	update := cv.Spec.DesiredUpdate
	return goal{
		release: release,
		owner:   cv.UID,
		force:   update != nil && update.Force && names(*update, release.Version, release.Image),
		filter: filter.Filter{
			Capabilities: filter.Enable(cv.Status.Capabilities, cv.Spec.Capabilities).EnabledCapabilities,
			FeatureGates: settings.featureGates[release.Version],
			Overrides:    cv.Spec.Overrides,
		},
	}
}

func (g goal) equal(other goal) bool {
	return g.release == other.release && g.force == other.force && g.owner == other.owner && g.filter.Equal(other.filter)
}

// ownerReference is nil on a cluster with no ClusterVersion.
func (g goal) ownerReference() *metav1.OwnerReference {
	if g.owner == "" {
		return nil
	}
	kind := api.ClusterVersionKind
	return &metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: api.ClusterVersionName, UID: g.owner, Controller: new(true)}
}

func createOnly(m *payload.Manifest) bool {
	value, _ := filter.Annotation(m, "release.openshift.io/create-only")
	return strings.EqualFold(value, "true")
}

// deletes reports whether a manifest asks for its object to be deleted.
func deletes(m *payload.Manifest) (bool, error) {
	const annotation = "release.openshift.io/delete"
	value, present := filter.Annotation(m, annotation)
	if present && value != "true" {
		return false, fmt.Errorf(`the annotation %s is %q, and may only be "true"`, annotation, value)
	}
	return present, nil
}
