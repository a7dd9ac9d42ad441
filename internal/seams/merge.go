package seams

// Merge is filled in by its owner.
type Merge struct{}
