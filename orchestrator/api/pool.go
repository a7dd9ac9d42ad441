package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var machineConfigurationV1 = schema.GroupVersion{Group: "machineconfiguration.openshift.io", Version: "v1"}

// The resource and kind of a [MachineConfigPool].
var (
	MachineConfigPools    = machineConfigurationV1.WithResource("machineconfigpools")
	MachineConfigPoolKind = machineConfigurationV1.WithKind("MachineConfigPool")
)

// The names of the pools that are not custom. A node that several pools select
// belongs to the master pool, else to a custom one, else to the worker pool.
const (
	MasterPool = "master"
	WorkerPool = "worker"
)

// PoolAfterAnnotation names another pool, which must be updated before the
// annotated one starts.
const PoolAfterAnnotation = "upsim/after"

// The types of condition on a [MachineConfigPool], besides [Degraded].
const (
	PoolUpdated      = "Updated"
	PoolUpdating     = "Updating"
	PoolNodeDegraded = "NodeDegraded"
)

// MachineConfigPool is a set of nodes that are updated a few at a time.
type MachineConfigPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   MachineConfigPoolSpec   `json:"spec"`
	Status MachineConfigPoolStatus `json:"status"`
}

// MachineConfigPoolSpec says which nodes a pool has and what they should run.
type MachineConfigPoolSpec struct {
	// NodeSelector selects no node if it is nil or empty.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// MaxUnavailable is a number or a percentage, rounded down, and at least 1.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// Paused keeps further nodes from starting. Those under way go on.
	Paused bool `json:"paused"`
	// Configuration starts an update when it changes.
	Configuration PoolConfiguration `json:"configuration"`
}

// PoolConfiguration names what a node runs.
type PoolConfiguration struct {
	Name string `json:"name,omitempty"`
}

// MachineConfigPoolStatus is how far a pool has come.
type MachineConfigPoolStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Configuration is the last one that every node had. A node that does not
	// name its own counts as running this.
	Configuration       PoolConfiguration `json:"configuration"`
	MachineCount        int32             `json:"machineCount"`
	UpdatedMachineCount int32             `json:"updatedMachineCount"`
	// ReadyMachineCount counts the nodes that are both updated and available.
	ReadyMachineCount       int32       `json:"readyMachineCount"`
	UnavailableMachineCount int32       `json:"unavailableMachineCount"`
	DegradedMachineCount    int32       `json:"degradedMachineCount"`
	Conditions              []Condition `json:"conditions,omitempty"`
}

// Updated reports whether the status is current and says that every node runs
// the configuration in the spec.
func (p *MachineConfigPool) Updated() bool {
	return p.Status.ObservedGeneration == p.Generation && p.Status.Configuration == p.Spec.Configuration &&
		FindCondition(p.Status.Conditions, PoolUpdated).Status == metav1.ConditionTrue
}
