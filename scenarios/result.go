package scenarios

import "github.com/upsim/upsim/scenarios/internal/format"

// Result is what came of one run. Times are virtual seconds since the empty
// cluster was made.
type Result = format.Result

// Verdict sums a run up.
type Verdict = format.Verdict

// The verdicts.
const (
	// Passed means that the run was as expected.
	Passed = format.Passed
	// Failed means that it was not.
	Failed = format.Failed
	// Inconclusive means that it was as expected, but that something which could
	// change the answer is missing from the input or the model.
	Inconclusive = format.Inconclusive
)

// NodeCounts says how far the update of nodes got.
type NodeCounts = format.NodeCounts

// About is what a scenario says of itself, and of the variant that was run.
type About = format.About

// Prospect says whether an update would be accepted.
type Prospect = format.Prospect

// NodePool says how one pool of nodes was updated.
type NodePool = format.NodePool
