package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

// The faults of machines.
var (
	NodeCrash    = define("node-crash", record{fields: []string{"node"}, needs: []string{"node"}, inject: crashNode, reaches: reachesNode})
	SlowReboot   = define("slow-reboot", record{fields: []string{"node", "delay"}, needs: []string{"delay"}, inject: spoilReboot(false), reaches: reachesNode})
	FailedReboot = define("failed-reboot", record{fields: []string{"node"}, inject: spoilReboot(true), reaches: reachesNode})
)

func crashNode(t Targets, f Fault) (func(), error) {
	if err := t.checkNode(f.Node); err != nil {
		return nil, err
	}
	t.Cluster.Crash(f.Node)
	return func() { t.Cluster.PowerOn(f.Node) }, nil
}

func spoilReboot(fails bool) func(Targets, Fault) (func(), error) {
	return func(t Targets, f Fault) (func(), error) {
		if err := t.checkNode(f.Node); err != nil {
			return nil, err
		}
		return t.Cluster.InjectRebootFault(cluster.RebootFault{Node: f.Node, Extra: time.Duration(f.Delay), Fails: fails}), nil
	}
}

func (t Targets) checkNode(name string) error {
	if name != "" && kube.Nodes.Get(t.Cluster.View(), "", name) == nil && !t.Removed(name) {
		return fmt.Errorf("the cluster has no node %s", name)
	}
	return nil
}

func reachesNode(f Fault, scope Scope) bool {
	return f.stalls() && slices.ContainsFunc(scope.DownNodes, func(node string) bool { return f.Node == "" || f.Node == node })
}
