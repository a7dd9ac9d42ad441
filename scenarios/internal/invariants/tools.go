package invariants

import (
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Updater is what the general invariants ask about whatever applies releases.
type Updater interface {
	// Manifest returns what the release in force says of an object, or nil.
	Manifest(sim.Key) *Manifest
	// Dropped reports whether an earlier release had an object that the one in force omits or deletes.
	Dropped(sim.Key) bool
	// FreshInstall returns what installing the release in force leaves in an empty
	// cluster. It is nil unless the run ended with that release applied.
	FreshInstall() kube.View
	// Stalls finds what keeps the release from being applied, in a run that is stuck.
	Stalls() []Finding
	// State names what stands for the update, and says how far that is, for a hang that nothing explains.
	State() (subject, state string)
}

// Manifest is one object of a release.
type Manifest struct {
	File string
	// APIVersion is the one that it is applied in. It is empty if the updater converts it.
	APIVersion string
	// Typed is nil for a kind that has no Go type.
	Typed kube.Object
	// Applied is set if the updater must create the object, and CreateOnly if it then leaves it alone.
	Applied, CreateOnly bool
	// Written is the updater's last write to the object that took effect.
	Written sim.EventID
}

// NodeStrategy is what the general invariants ask about whatever updates nodes.
type NodeStrategy interface {
	// Stalls finds what keeps nodes from being updated, besides pods that block a drain.
	Stalls() []Finding
	// HeldBack says how the input itself keeps the nodes from being updated, if it does.
	HeldBack() string
}

// Warn reports something about a run that no invariant found. Its kind is one of [WarningKinds].
type Warn func(kind, subject, message string)
