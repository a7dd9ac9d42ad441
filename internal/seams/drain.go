package seams

// Drain is filled in by its owner.
type Drain struct{}
