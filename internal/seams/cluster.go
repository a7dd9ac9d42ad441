package seams

// Cluster is filled in by its owner.
type Cluster struct{}
