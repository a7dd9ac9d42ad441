// Package role names the parts that actors play. Each is declared where the
// actor is made, with [sim.Actor.As].
package role

import "github.com/upsim/upsim/sim"

const (
	// Updater is code under test: it applies releases or updates nodes.
	Updater sim.Role = "updater"
	// Admin is the person who takes a scenario's steps.
	Admin sim.Role = "admin"
	// Kubernetes is a component of the cluster.
	Kubernetes sim.Role = "kubernetes"
	// WorkloadController is a component that deletes pods to roll or scale a workload.
	WorkloadController sim.Role = "workload-controller"
	// Operator stands in for an operator that upsim does not run.
	Operator sim.Role = "operator"
	// Simulator is upsim itself.
	Simulator sim.Role = "simulator"
)

// OperatorPrefix begins the name of each [Operator], so that a fault can name one before it starts.
const OperatorPrefix = "operator/"
