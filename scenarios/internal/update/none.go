package update

import (
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
)

// NoNodes is the node strategy that updates none.
type NoNodes struct{}

// The methods of [NodeStrategy], and of what the invariants ask of one.
func (NoNodes) Actor() string                                       { return "" }
func (NoNodes) Take(format.Step) (bool, error)                      { return false, nil }
func (NoNodes) Outcome() invariant.Outcome                          { return invariant.Completed }
func (NoNodes) Describe(*format.Result)                             {}
func (NoNodes) SetUp([]format.Pool) error                           { return nil }
func (NoNodes) Update(string)                                       {}
func (NoNodes) UpdateAnew(string)                                   {}
func (NoNodes) ControlPlaneUpdated() bool                           { return true }
func (NoNodes) MakeRoom() bool                                      { return false }
func (n NoNodes) Check(*invariants.Monitor) invariants.NodeStrategy { return n }
func (NoNodes) Stalls() []invariants.Finding                        { return nil }
func (NoNodes) HeldBack() string                                    { return "" }
