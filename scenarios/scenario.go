package scenarios

import (
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/format"
)

// APIVersion is the version of every file that upsim reads and writes.
const APIVersion = format.APIVersion

// Scenario is a cluster, releases, and what is done to them. It states causes,
// never effects. Running a scenario does not change it.
type Scenario = format.Scenario

// Cluster is what exists before the first step.
type Cluster = format.Cluster

// NodeUpdate is a way to update nodes.
type NodeUpdate = format.NodeUpdate

// The ways to update nodes.
const (
	// RebootNodes drains each node and reboots it in place.
	RebootNodes = format.RebootNodes
	// ReplaceNodes adds a new node, then drains and removes an old one.
	ReplaceNodes = format.ReplaceNodes
	// LeaveNodes does not update nodes.
	LeaveNodes = format.LeaveNodes
	// DetectNodes gives each pool the way that its nodes' labels show, and else reboots.
	DetectNodes = format.DetectNodes

	// The others update nodes as the tool or service of that name does.
	KubectlNodes      = format.KubectlNodes
	EKSNodes          = format.EKSNodes
	EKSMinimalNodes   = format.EKSMinimalNodes
	GKENodes          = format.GKENodes
	GKEBlueGreenNodes = format.GKEBlueGreenNodes
	AKSNodes          = format.AKSNodes
	KarpenterNodes    = format.KarpenterNodes
	ClusterAPINodes   = format.ClusterAPINodes
	KOpsNodes         = format.KOpsNodes
)

// Updater is what applies releases, and its settings.
type Updater = format.Updater

// Via names what applies releases.
type Via = format.Via

// The updaters. All but the first need the field Updaters of [Options].
const (
	ViaOpenShift  = format.ViaOpenShift
	ViaHelm       = format.ViaHelm
	ViaHelm3      = format.ViaHelm3
	ViaKubectl    = format.ViaKubectl
	ViaServerSide = format.ViaServerSide
	// DetectVia goes by the releases.
	DetectVia = format.DetectVia
)

// Pool is a group of like nodes.
type Pool = format.Pool

// Timings overrides how long things take.
type Timings = format.Timings

// Release is one version of the software, at a path or written inline.
type Release = format.Release

// Change edits a manifest before the run.
type Change = format.Change

// Step is one action, taken after the step before it.
type Step = format.Step

// RequestMatch picks a write request.
type RequestMatch = format.RequestMatch

// Patch is an administrator's edit of an object.
type Patch = format.Patch

// Check is a condition, in CEL, that the run is judged by.
type Check = format.Check

// Expect is the verdict that a run should have.
type Expect = format.Expect

// Match describes findings.
type Match = format.Match

// Variant is the scenario with something different.
type Variant = format.Variant

// Duration is a span of virtual time, written like 90s or 1h30m.
type Duration = duration.Duration

// Range is a span that the seed picks a duration from, written like 2s-20s or 5m.
type Range = duration.Range

// Load reads and validates a scenario file. Paths in it are relative to the file.
func Load(path string) (*Scenario, error) { return format.Load(path) }

// Parse is [Load] for the YAML or JSON of a file that has been read. An error
// gives the file, the line and the field.
func Parse(file string, data []byte) (*Scenario, error) { return format.Parse(file, data) }
