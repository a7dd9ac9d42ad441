// Package verbs names the events of the trace that one package records and another reads.
package verbs

const (
	// Forbidden is a request that RBAC refused.
	Forbidden = "Forbidden"
	// Logged is a line of a guest's log.
	Logged = "Logged"
	// Rebooting and Removing begin a machine's planned shutdown, and Booted ends a start.
	Rebooting = "Rebooting"
	Removing  = "Removing"
	Booted    = "Booted"
	// Drained says that a node's drain is over.
	Drained = "Drained"
	// DrainForced is what a pod's removal follows from, when a drain has run out of time and goes on regardless.
	DrainForced = "DrainForced"
)
