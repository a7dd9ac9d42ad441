package seams

// Sync is filled in by its owner.
type Sync struct{}
