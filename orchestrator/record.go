package orchestrator

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/dynamic"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
)

// versionRecord is the newest state of the ClusterVersion that the process has
// read or written. A cache that lags behind its own writes never sets it back.
type versionRecord struct {
	client dynamic.ResourceInterface
	// cv is nil while there is no ClusterVersion.
	cv *api.ClusterVersion
	// stored has the fields that cv lacks, which a write must keep.
	stored *unstructured.Unstructured
	// fresh is false when the object may have changed since it was read.
	fresh bool
}

func (r *versionRecord) refresh() error {
	if r.fresh {
		return nil
	}
	stored, err := r.client.Get(context.Background(), api.ClusterVersionName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		r.cv = nil
	case err != nil:
		return err
	case r.cv == nil || older(r.cv.ResourceVersion, stored.GetResourceVersion()):
		cv, err := convert.From[api.ClusterVersion](stored)
		if err != nil {
			return err
		}
		r.cv, r.stored = cv, stored
	}
	r.fresh = true
	return nil
}

// write replaces the status, on condition that the object is as the record has it.
func (r *versionRecord) write(next api.ClusterVersionStatus) error {
	content, err := r.overlay(&next)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: maps.Clone(r.stored.Object)}
	object.Object["status"] = content
	stored, err := r.client.UpdateStatus(context.Background(), object, metav1.UpdateOptions{})
	if r.fresh = err == nil; err != nil {
		return err
	}
	cv := *r.cv
	cv.Status, cv.ResourceVersion = next, stored.GetResourceVersion()
	r.cv, r.stored = &cv, stored
	return nil
}

// statusChange holds the parts of a status that need converting.
type statusChange struct {
	Desired      *api.Release            `json:"desired,omitempty"`
	History      []api.UpdateHistory     `json:"history,omitempty"`
	Capabilities *api.CapabilitiesStatus `json:"capabilities,omitempty"`
	Conditions   []api.Condition         `json:"conditions,omitempty"`
}

// overlay returns the stored status with the parts that differ in next replaced.
func (r *versionRecord) overlay(next *api.ClusterVersionStatus) (map[string]any, error) {
	// The schema requires availableUpdates, and lets it be null.
	content := map[string]any{"availableUpdates": nil}
	stored, _ := r.stored.Object["status"].(map[string]any)
	maps.Copy(content, stored)
	content["observedGeneration"], content["versionHash"] = next.ObservedGeneration, next.VersionHash

	var change statusChange
	old := &r.cv.Status
	if next.Desired != old.Desired || content["desired"] == nil {
		change.Desired = &next.Desired
	}
	if !slices.Equal(next.History, old.History) {
		change.History = next.History
	}
	if !sameCapabilities(next.Capabilities, old.Capabilities) || content["capabilities"] == nil {
		change.Capabilities = &next.Capabilities
	}
	if !slices.Equal(next.Conditions, old.Conditions) {
		change.Conditions = next.Conditions
		delete(content, "conditions")
	}
	converted, err := convert.To(&change)
	maps.Copy(content, converted.Object)
	return content, err
}

// has reports whether writing a status that was edited from the record's would change nothing.
func (r *versionRecord) has(next *api.ClusterVersionStatus) bool {
	old := &r.cv.Status
	return next.Desired == old.Desired && next.ObservedGeneration == old.ObservedGeneration && next.VersionHash == old.VersionHash &&
		slices.Equal(next.History, old.History) && slices.Equal(next.Conditions, old.Conditions) && sameCapabilities(next.Capabilities, old.Capabilities)
}

func sameCapabilities(a, b api.CapabilitiesStatus) bool {
	return slices.Equal(a.EnabledCapabilities, b.EnabledCapabilities) && slices.Equal(a.KnownCapabilities, b.KnownCapabilities)
}

// older reports whether resource version a comes before b. The empty one is the oldest.
func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return a != b && b != ""
	}
	return order < 0
}
