package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var configV1 = schema.GroupVersion{Group: "config.openshift.io", Version: "v1"}

// The resource and kind of a [ClusterVersion].
var (
	ClusterVersions    = configV1.WithResource("clusterversions")
	ClusterVersionKind = configV1.WithKind("ClusterVersion")
)

// ClusterVersionName is the name of a cluster's only [ClusterVersion].
const ClusterVersionName = "version"

// ClusterVersion says which release a cluster should run, and how far it is.
type ClusterVersion struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   ClusterVersionSpec   `json:"spec"`
	Status ClusterVersionStatus `json:"status"`
}

// ClusterVersionSpec is written by the administrator.
type ClusterVersionSpec struct {
	ClusterID     string            `json:"clusterID"`
	Channel       string            `json:"channel,omitempty"`
	DesiredUpdate *Update           `json:"desiredUpdate,omitempty"`
	Overrides     []Override        `json:"overrides,omitempty"`
	Capabilities  *CapabilitiesSpec `json:"capabilities,omitempty"`
}

// Update asks for a release by image or, if that is empty, by version.
type Update struct {
	Version string `json:"version,omitempty"`
	Image   string `json:"image,omitempty"`
	// Force turns failed preconditions into accepted risks.
	Force bool `json:"force,omitempty"`
}

// Override takes one object of the release out of the orchestrator's hands.
type Override struct {
	Kind      string `json:"kind"`
	Group     string `json:"group"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Unmanaged must be true for the override to have an effect.
	Unmanaged bool `json:"unmanaged"`
}

// CapabilitiesSpec chooses the optional parts of a release.
type CapabilitiesSpec struct {
	// BaselineCapabilitySet is None, a version such as v4.14, or by default vCurrent, which is all.
	BaselineCapabilitySet         string   `json:"baselineCapabilitySet,omitempty"`
	AdditionalEnabledCapabilities []string `json:"additionalEnabledCapabilities,omitempty"`
}

// ClusterVersionStatus is written by the orchestrator.
type ClusterVersionStatus struct {
	// Desired is the release in force: the last that was accepted.
	Desired Release `json:"desired"`
	// History is newest first.
	History            []UpdateHistory    `json:"history,omitempty"`
	ObservedGeneration int64              `json:"observedGeneration"`
	VersionHash        string             `json:"versionHash"`
	Capabilities       CapabilitiesStatus `json:"capabilities"`
	Conditions         []Condition        `json:"conditions,omitempty"`
	// AvailableUpdates and ConditionalUpdates come from an update service. The
	// orchestrator reads them and leaves them as they are.
	AvailableUpdates   []Release           `json:"availableUpdates"`
	ConditionalUpdates []ConditionalUpdate `json:"conditionalUpdates,omitempty"`
}

// Release names one release.
type Release struct {
	Version string `json:"version"`
	Image   string `json:"image"`
}

// ConditionalUpdate is an update with known risks. Its Recommended condition
// says whether they apply to this cluster.
type ConditionalUpdate struct {
	Release    Release     `json:"release"`
	Conditions []Condition `json:"conditions,omitempty"`
}

// CapabilitiesStatus lists the optional parts of the release in force.
type CapabilitiesStatus struct {
	EnabledCapabilities []string `json:"enabledCapabilities,omitempty"`
	KnownCapabilities   []string `json:"knownCapabilities,omitempty"`
}

// UpdateState says whether a release was applied in full.
type UpdateState string

// The states of an [UpdateHistory] entry.
const (
	PartialUpdate   UpdateState = "Partial"
	CompletedUpdate UpdateState = "Completed"
)

// UpdateHistory is one release that the cluster has had in force.
type UpdateHistory struct {
	State       UpdateState `json:"state"`
	StartedTime metav1.Time `json:"startedTime"`
	// CompletionTime is nil until the release is complete or given up for another.
	CompletionTime *metav1.Time `json:"completionTime"`
	Version        string       `json:"version"`
	Image          string       `json:"image"`
	Verified       bool         `json:"verified"`
	// AcceptedRisks holds the warnings of the preconditions, and what was forced.
	AcceptedRisks string `json:"acceptedRisks,omitempty"`
}
