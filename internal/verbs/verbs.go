// Package verbs names the events of the trace that one package records and another reads.
package verbs

const (
	// Started and Stopped begin and end a life of a process.
	Started = "Started"
	Stopped = "Stopped"

	// The orchestrator's events about an update, its passes and their tasks.
	UpdateAccepted  = "UpdateAccepted"
	UpdateRefused   = "UpdateRefused"
	UpdateCompleted = "UpdateCompleted"
	PassStarted     = "PassStarted"
	PassFailed      = "PassFailed"
	LevelStarted    = "LevelStarted"
	TaskWaiting     = "TaskWaiting"
	TaskFailed      = "TaskFailed"

	// The node pools' events about a node.
	NodeTargeted  = "NodeTargeted"
	Cordoned      = "Cordoned"
	DrainStarted  = "DrainStarted"
	FailedToDrain = "FailedToDrain"
	Uncordoned    = "Uncordoned"
	NodeUpdated   = "NodeUpdated"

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
