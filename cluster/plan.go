package cluster

import "github.com/upsim/upsim/cluster/internal/scheduler"

// Planner works out where pods would go if nodes left and others were added, as
// an autoscaler does. It is how the scenarios package adds capacity.
type Planner = scheduler.Planner

// What a [Planner] is asked, and what it answers for each pod.
type (
	PlanQuestion = scheduler.Question
	Placement    = scheduler.Placement
)

// NewPlanner returns a planner that follows the cluster from now on.
func (c *Cluster) NewPlanner() *Planner { return scheduler.NewPlanner(c.View()) }
