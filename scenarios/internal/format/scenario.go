// Package format has what upsim reads and writes: scenarios and results. Package
// scenarios exports these types, so each exported field and method is a promise.
package format

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/invariant"
)

// APIVersion is the version of every file that upsim reads and writes.
const APIVersion = "upsim/v1"

// Scenario is a cluster, releases, and what is done to them. It states causes,
// never effects. Running a scenario does not change it.
type Scenario struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Report names the public bug report that the scenario replays.
	Report string `json:"report,omitempty"`
	// Seed is used unless the run is given another. The default is 1.
	Seed uint64 `json:"seed,omitempty"`
	// Defects are the known bugs to put back.
	Defects []string `json:"defects,omitempty"`
	Cluster Cluster  `json:"cluster,omitzero"`
	// Updater says what applies the releases. The default is OpenShift's way.
	Updater  Updater   `json:"updater,omitzero"`
	Releases []Release `json:"releases,omitempty"`
	// Changes edit an object wherever the cluster, its snapshot or a release has it.
	Changes []Change `json:"changes,omitempty"`
	// Steps are taken in order.
	Steps  []Step  `json:"steps,omitempty"`
	Checks []Check `json:"checks,omitempty"`
	// Floors promises how many ready pods a workload, named Kind/namespace/name,
	// always has. The name * stands for all others. A floor of 0 promises
	// nothing, not even that the workload's disruption budget holds.
	Floors map[string]int `json:"floors,omitempty"`
	// Allow accepts findings, each as INVARIANT or INVARIANT=SUBJECT.
	Allow    []string  `json:"allow,omitempty"`
	Expect   Expect    `json:"expect,omitzero"`
	Variants []Variant `json:"variants,omitempty"`

	source Source
	// stepsField is where in the file a resolved variant's steps are.
	stepsField string
}

// Cluster is what exists before the first step. With no pools and no nodes in
// the snapshot, it has three control-plane nodes and three workers.
type Cluster struct {
	Pools []Pool `json:"pools,omitzero"`
	// Snapshot is the path of a dump of a cluster, or - for standard input.
	Snapshot string `json:"snapshot,omitempty"`
	// Objects are created in order. Their namespaces need not be listed.
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
	// Nodes says how nodes are updated. The default is reboot.
	Nodes NodeUpdate `json:"nodes,omitempty" jsonschema:"enum=reboot,enum=replace,enum=none,enum=kubectl,enum=eks,enum=eks-minimal,enum=gke,enum=gke-blue-green,enum=aks,enum=karpenter,enum=cluster-api,enum=kops,enum=detect"`
	// Kubernetes is the version that it runs, such as 1.30. The default is the dump's, or else the newest that is modelled.
	Kubernetes string `json:"kubernetes,omitempty"`
	// MaxSurge is how many nodes each pool but the control plane's may have above its size.
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// DrainTimeout overrides how long the strategy lets a drain take.
	DrainTimeout duration.Duration `json:"drainTimeout,omitempty"`
	// RetryAfterFaults starts a tool again that has given up while a fault was at work, as a person would.
	RetryAfterFaults bool `json:"retryAfterFaults,omitempty"`
	// MaxUnavailable overrides that of every pool but the control plane's.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// DrainUntilEmpty makes a drain wait for an empty node, not only for the
	// pods that it listed.
	DrainUntilEmpty bool `json:"drainUntilEmpty,omitempty"`
	// OverridesWarnOnPatch lets a patch update start despite unmanaged overrides.
	OverridesWarnOnPatch bool `json:"overridesWarnOnPatch,omitempty"`
	// CheckRules holds upsim's own orchestrator and node pools to every rule of their manual, unless there are defects.
	CheckRules bool    `json:"checkRules,omitempty"`
	Timings    Timings `json:"timings,omitzero"`
}

// NodeUpdate is a way to update nodes.
type NodeUpdate string

// The ways to update nodes.
const (
	// RebootNodes drains each node and reboots it in place.
	RebootNodes NodeUpdate = "reboot"
	// ReplaceNodes adds a new node, then drains and removes an old one.
	ReplaceNodes NodeUpdate = "replace"
	// LeaveNodes does not update nodes.
	LeaveNodes NodeUpdate = "none"
)

// Pool is a group of like nodes, named NAME-0, NAME-1 and so on. The pool named
// master is the control plane.
type Pool struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	// Zones are given to the nodes in turn. The default is a, b and c.
	Zones []string `json:"zones,omitempty"`
	// ReplacementZones are given in turn to nodes that replace this pool's. By
	// default a node is replaced in its own zone.
	ReplacementZones []string `json:"replacementZones,omitempty"`
	// CPU is each node's. The default is 4.
	CPU *resource.Quantity `json:"cpu,omitempty"`
	// Memory is each node's. The default is 16Gi.
	Memory *resource.Quantity `json:"memory,omitempty"`
	// Pods is how many fit on a node. The default is 110.
	Pods   int               `json:"pods,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Taints []corev1.Taint    `json:"taints,omitempty"`
	// Schedulable leaves the taint off control-plane nodes.
	Schedulable bool `json:"schedulable,omitempty"`
	// MaxUnavailable is how many nodes are updated at once. The default is 1.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// MaxSurge is how many nodes it may have above its size, where the strategy has such a setting.
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	Paused   bool                `json:"paused,omitempty"`
}

// Timings overrides how long things take.
type Timings struct {
	// PodStart defaults to 2s-20s.
	PodStart duration.Range `json:"podStart,omitzero"`
	// PodStop is cut short by a pod's grace period.
	PodStop duration.Range `json:"podStop,omitzero"`
	// JobRun is how long a Job's pod runs.
	JobRun duration.Range `json:"jobRun,omitzero"`
	// VolumeAttach defaults to 5s-30s.
	VolumeAttach duration.Range `json:"volumeAttach,omitzero"`
	// Reboot defaults to 2m-5m.
	Reboot duration.Range `json:"reboot,omitzero"`
	// OperatorRollout defaults to 30s-4m.
	OperatorRollout duration.Range `json:"operatorRollout,omitzero"`
}

// Release is one version of the software. It has a path, or is written inline
// as files or as objects. Inline, $VERSION in any value stands for the version.
type Release struct {
	// Version is a semantic version. A payload at a path knows its own.
	Version string `json:"version,omitempty"`
	// Path is a release payload, or a file or folder of plain manifests. For Helm and
	// kubectl it may also be a chart, a kustomization, or - for standard input.
	Path string `json:"path,omitempty"`
	// Base is the version of an earlier inline release that this one starts from.
	Base string `json:"base,omitempty"`
	// Files are a payload's manifests, by file name: 0000_LEVEL_COMPONENT_NAME.yaml.
	// They replace the base's files of those names; an empty one removes it.
	Files map[string][]*unstructured.Unstructured `json:"files,omitempty"`
	// Objects are plain manifests. They are added to the base's, or replace them.
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
	// Set gives a chart values as KEY=VALUE, after those of the updater.
	Set []string `json:"set,omitempty"`
	// Changes edit the release's manifests.
	Changes []Change `json:"changes,omitempty"`
}

// Change edits a manifest before the run. It has a patch, or is a removal.
type Change struct {
	// Object is Kind/namespace/name, or Kind/name.
	Object string `json:"object"`
	// Patch is a strategic merge patch, or for a custom resource a merge patch.
	Patch  json.RawMessage `json:"patch,omitempty"`
	Remove bool            `json:"remove,omitempty"`
}

// Check is a condition, in CEL, that the run is judged by. It has one of
// always, eventually and atEnd.
type Check struct {
	Name string `json:"name"`
	// Always must hold from the start of the update to the end of the run.
	Always string `json:"always,omitempty"`
	// Eventually must hold at some moment in that time.
	Eventually string `json:"eventually,omitempty"`
	// AtEnd must hold when the run is over.
	AtEnd string `json:"atEnd,omitempty"`
}

// Expect is the verdict that a run should have. The default is Completed with
// no violation.
type Expect struct {
	Outcome invariant.Outcome `json:"outcome,omitempty" jsonschema:"enum=Completed,enum=Blocked,enum=Stuck,enum=Crashed"`
	// Violations must each be found, and no others unless they are allowed.
	Violations []Match `json:"violations,omitempty"`
	// Warnings must each be found. There may be others.
	Warnings []Match `json:"warnings,omitempty"`
}

// Match describes findings. What it leaves out matches anything.
type Match struct {
	Invariant string `json:"invariant"`
	Subject   string `json:"subject,omitempty"`
	// Says is text that the finding's message or causes must contain.
	Says string `json:"says,omitempty"`
}

// Variant is the scenario with something different.
type Variant struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Defects are added to the scenario's.
	Defects []string `json:"defects,omitempty"`
	// Cluster replaces the fields that it sets. Its objects are added.
	Cluster Cluster `json:"cluster,omitzero"`
	// Updater replaces the fields that it sets.
	Updater Updater `json:"updater,omitzero"`
	// Releases are laid over the scenario's of the same version, or else added.
	Releases []Release `json:"releases,omitempty"`
	// Changes are added to the scenario's.
	Changes []Change `json:"changes,omitempty"`
	// Steps replace the scenario's.
	Steps []Step `json:"steps,omitempty"`
	// Checks are added to the scenario's.
	Checks []Check `json:"checks,omitempty"`
	// Floors are laid over the scenario's.
	Floors map[string]int `json:"floors,omitempty"`
	// Allow is added to the scenario's.
	Allow []string `json:"allow,omitempty"`
	// Expect is the variant's own. The scenario's does not apply.
	Expect Expect `json:"expect,omitzero"`
}
