package runner

import (
	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/guests"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Options says how to run a scenario. The zero value works.
type Options struct {
	// Variant is the name of the variant to run.
	Variant string
	// Seed overrides the scenario's, unless it is zero.
	Seed uint64
	// Defects and Allow are added to the scenario's.
	Defects, Allow []string
	// Known, if set, picks further findings to accept: those that an earlier run had too.
	Known func(finding invariant.Finding, isWarning bool) bool
	// Strict makes warnings fail the run.
	Strict bool
	// Backend decides API requests. The default is in memory.
	Backend cluster.Backend
	// Invariants are checked besides the built-in ones.
	Invariants []invariant.Invariant
	// Controllers run beside the orchestrator and the node pools, or in their place.
	Controllers []Controller
	// Guests are real programs that run in virtual time, beside the updater or in its place.
	Guests []guests.Guest
	// Updaters are needed where Helm or kubectl applies the releases. Package updaters has them.
	Updaters *applied.Tools
	// Cache saves reading the same releases and dumps for each of many runs.
	Cache *input.Cache
	// OnRequest is called after each write request, from the empty cluster on.
	OnRequest func(kube.Exchange)
	// OnEvent is called with each event of the trace, as it is recorded.
	OnEvent func(sim.Event)

	// edits are made before the update, to try advice.
	edits []invariant.Edit
	// serving is set by [Serve].
	serving serving
}
