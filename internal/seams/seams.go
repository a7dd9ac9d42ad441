// Package seams names the small decisions that a defect can replace. A nil
// function means the reference implementation, which its owner supplies.
package seams

// Seams is every replaceable decision of a run.
type Seams struct {
	Merge   Merge
	Sync    Sync
	Drain   Drain
	Cluster Cluster
}
