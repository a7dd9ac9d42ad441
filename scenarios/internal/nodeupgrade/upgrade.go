// Package nodeupgrade is the node strategy of everything but OpenShift. It puts
// the nodes into pools, gives each its strategy, and turns what those report into
// findings.
package nodeupgrade

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/internal/strategies"
	"github.com/upsim/upsim/scenarios/internal/capacity"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Upgrade updates nodes by the strategy that the scenario names, or by the one
// that each node's labels show.
type Upgrade struct {
	*update.Env
	view     kube.View
	capacity *capacity.Capacity
	// named is nil if the strategies are detected.
	named *strategies.Strategy
	// given are the scenario's own pools.
	given []format.Pool
	// others updates the nodes whose labels show no strategy. It is nil if there are none.
	others *openshift.Pools

	process *process.Process
	engine  *strategies.Engine
	target  string
	// due is set from a request until the engine has it, and asked is the request's cause.
	due   bool
	asked sim.EventID
	// pools describes those of the last update.
	pools []format.NodePool

	findings
}

// New returns OpenShift's pools if no node is to be updated in another way.
func New(env *update.Env, capacity *capacity.Capacity) (update.NodeStrategy, error) {
	u := &Upgrade{Env: env, view: env.Cluster.View(), capacity: capacity, named: strategies.Named(string(env.Scenario.Cluster.Nodes))}
	if env.UserCode.ReplacesNodeStrategy || u.named == nil && !u.detects() {
		if spec := env.Scenario.Cluster; spec.MaxSurge != nil || spec.DrainTimeout != 0 {
			return nil, errors.New("a maximum surge or a drain timeout is given, but no pool is updated in a way that has one")
		}
		return openshift.NewPools(env)
	}
	return u, nil
}

// detects reports whether strategies are to be detected, and some node shows one.
func (u *Upgrade) detects() bool {
	if u.Scenario.Cluster.Nodes != format.DetectNodes || openshift.HasPools(u.view) {
		return false
	}
	nodes := kube.Nodes.List(u.view, "")
	for _, pool := range u.Scenario.Cluster.Pools {
		node := &corev1.Node{}
		node.Labels = pool.Labels
		nodes = append(nodes, node)
	}
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return strategies.Detect(node) != nil })
}

// Actor implements [update.Tool].
func (*Upgrade) Actor() string { return openshift.PoolsActor }

// SetUp implements [update.NodeStrategy].
func (u *Upgrade) SetUp(pools []format.Pool) (err error) {
	u.given = pools
	name := openshift.PoolsActor
	if u.named == nil && slices.ContainsFunc(kube.Nodes.List(u.view, ""), func(node *corev1.Node) bool { return strategies.Detect(node) == nil }) {
		if u.others, err = openshift.NewPools(u.Env); err != nil {
			return err
		}
		u.others.Leaves = func(node *corev1.Node) bool { return strategies.Detect(node) != nil }
		name, err = "node-upgrade", u.others.SetUp(slices.DeleteFunc(slices.Clone(pools), func(pool format.Pool) bool {
			node := &corev1.Node{}
			node.Labels = pool.Labels
			return u.others.Leaves(node)
		}))
	}
	u.process = u.Processes.Add(process.New(u.Kernel, name, role.Updater))
	if err != nil {
		return err
	}
	return u.checkSettings(u.form())
}

// Take implements [update.Tool].
func (u *Upgrade) Take(step format.Step) (bool, error) {
	if u.others == nil {
		return false, nil
	}
	return u.others.Take(step)
}

// Update implements [update.NodeStrategy].
func (u *Upgrade) Update(target string) {
	if u.others != nil {
		u.others.Update(target)
	}
	if target != u.target {
		u.request(target)
	}
}

// UpdateAnew implements [update.NodeStrategy]. After a failure it goes on where that happened.
func (u *Upgrade) UpdateAnew(target string) {
	if u.engine != nil && u.engine.Failed() != nil {
		u.engine.Retry()
		return
	}
	if u.others != nil {
		u.others.UpdateAnew(target)
	}
	u.request(target)
}

func (u *Upgrade) request(target string) {
	u.target, u.due, u.asked = target, true, u.Kernel.Cause()
	if u.engine == nil {
		u.start()
	}
	u.engine.Retry()
}

// cloud is what the engine has of the machines.
type cloud struct {
	*machines.Machines
	capacity *capacity.Capacity
}

func (c cloud) MakeRoom(node string) ([]string, *corev1.Pod, string) {
	return c.capacity.MakeRoom(node)
}

func (c cloud) Troubled() bool { return len(c.HeldBy()) > 0 }

func (u *Upgrade) start() {
	provider := u.Kernel.NewActor("node-provider").As(role.Simulator)
	reader := u.Cluster.ConnectShared(provider)
	u.engine = strategies.New(u.Kernel, strategies.Cluster{
		Kubernetes: reader.Kubernetes, Dynamic: reader.Dynamic, Watcher: reader, Machines: cloud{u.Machines, u.capacity},
		Expect: u.Progress.Expect, Report: u.report, Changed: u.Changed.Notify,
	})
	u.process.Start(func(actor *sim.Actor) { u.engine.Run(actor, u.Cluster.ConnectShared(actor).Kubernetes) })
	provider.Go(func() {
		for {
			if u.due && u.engine.Done() && (u.others == nil || u.others.ControlPlaneUpdated()) {
				u.Kernel.Because(u.asked)
				u.begin()
			}
			u.Changed.Wait(u.Kernel, sim.Forever)
		}
	})
}

func (u *Upgrade) begin() {
	pools := u.form()
	u.due, u.pools = false, nil
	for _, pool := range pools {
		pace := pool.Pace()
		u.pools = append(u.pools, format.NodePool{
			Name: pool.Name, Strategy: format.NodeUpdate(pool.Strategy.Name()), Nodes: len(pool.Nodes), ControlPlane: pool.ControlPlane,
			MaxSurge: pace.Surge, MaxUnavailable: pace.Unavailable, Settings: u.engine.Settings(pool),
		})
		u.warnAbout(pool)
	}
	u.engine.Update(pools)
}

// ControlPlaneUpdated implements [update.NodeStrategy].
func (u *Upgrade) ControlPlaneUpdated() bool {
	if u.others != nil && !u.others.ControlPlaneUpdated() {
		return false
	}
	return u.engine == nil || !u.due && u.engine.ControlPlaneDone()
}

// Outcome implements [update.Tool].
func (u *Upgrade) Outcome() invariant.Outcome {
	switch {
	case u.engine != nil && u.engine.Failed() != nil && u.retries == 0:
		return invariant.Stuck
	case u.engine != nil && (u.due || !u.engine.Done()):
		return ""
	case u.others != nil:
		return u.others.Outcome()
	}
	return invariant.Completed
}

// Describe implements [update.Tool].
func (u *Upgrade) Describe(result *format.Result) {
	if u.others != nil {
		u.others.Describe(result)
	}
	result.NodePools = append(result.NodePools, u.pools...)
	var names []string
	for _, pool := range result.NodePools {
		names = invariants.With(names, string(pool.Strategy))
	}
	result.NodeStrategy = invariants.Listed(names)
	if u.engine != nil && result.Outcome == invariant.Stuck {
		if failure := u.engine.Failed(); failure != nil {
			result.Reason = failure.Message
		}
	}
}
