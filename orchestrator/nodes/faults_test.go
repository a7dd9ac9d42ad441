package nodes_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

func busyRig(g Gomega, seed uint64, replace bool, workers, limit int) *rig {
	r := newRig(g, seed)
	r.options.Replace = replace
	r.addWorkers(workers, fmt.Sprint("maxUnavailable: ", limit))
	r.addWorkload("Deployment", "web", "replicas: 3", "")
	r.addWorkload("StatefulSet", "db", "replicas: 2", "")
	r.addBudget("web", 2)
	return r
}

var _ = DescribeTable("a restart after any write neither skips nor repeats a machine", func(replace bool) {
	for restarted, nth := true, 1; restarted; nth++ {
		r := busyRig(Default, 1, replace, 2, 1)
		r.update("worker")
		writes := 0
		r.cluster.Observe(func(exchange kube.Exchange) {
			if exchange.Event.Actor == actorName && exchange.Err == nil {
				if writes++; writes == nth {
					r.restart()
				}
			}
		})
		r.run(2 * time.Hour)
		r.kernel.Close()
		restarted = writes >= nth
		r.expectFinished("worker")
		Expect(r.released).To(HaveExactElements("w0", "w1"), "write %d", nth)
		Expect(kube.Nodes.List(r.view, "")).To(HaveLen(2), "write %d", nth)
		Expect(r.stranded).To(BeEmpty(), "write %d", nth)
	}
}, Entry("reboot", false), Entry("replace", true))

// disturb does one thing to an update that is under way.
func (r *rig) disturb(random *rand.Rand) {
	lasts := time.Duration(1+random.IntN(300)) * time.Second
	kind := []string{"", "Node", "Pod", "MachineConfigPool"}[random.IntN(4)]
	all := kube.Nodes.List(r.view, "")
	node := all[random.IntN(len(all))]
	later := func(undo func()) { r.kernel.NewActor("fault").After(lasts, undo) }
	switch random.IntN(7) {
	case 0:
		r.restart()
	case 1, 2:
		effects := []cluster.APIEffect{cluster.APIError, cluster.APIConflict, cluster.APIOutage, cluster.APILostReply}
		later(r.cluster.InjectAPIFault(cluster.APIFault{Actor: actorName, Kind: kind, Effect: effects[random.IntN(4)], Chance: float64(random.IntN(2)) / 2}))
	case 3, 4:
		r.cluster.StaleCache(actorName, kind, time.Duration(1+random.IntN(60))*time.Second, lasts)
	case 5:
		if kube.NodeReady(node) && !slices.Contains(r.released, node.Name) {
			r.cordon(node.Name, false)
		}
	case 6:
		r.cluster.Crash(node.Name)
		later(func() { r.cluster.PowerOn(node.Name) })
	}
}

func TestAnUpdateSurvivesFaults(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		NewWithT(t).Expect(seed.Value.Set("1")).To(Succeed())
	}
	rapid.Check(t, func(t *rapid.T) {
		seed, replace := rapid.Uint64().Draw(t, "seed"), rapid.Bool().Draw(t, "replace")
		limit := rapid.IntRange(1, 2).Draw(t, "limit")
		r := busyRig(NewGomega(func(message string, _ ...int) { t.Fatal(message) }), seed, replace, 4, limit)
		defer r.kernel.Close()
		r.update("worker")
		random := r.kernel.Rand("faults")
		for range rapid.IntRange(0, 80).Draw(t, "faults") {
			r.disturb(random)
			r.run(time.Duration(random.IntN(40_000)) * time.Millisecond)
		}
		r.run(3 * time.Hour)

		r.expectFinished("worker")
		for _, node := range []string{"w0", "w1", "w2", "w3"} {
			// A crash may stand in for the reboot, once that has been noted on the node.
			r.Expect(r.history(node)).To(MatchRegexp(`Drained .*(Booted|Removing)`), node)
		}
		r.Expect(r.mostDown).To(BeNumerically("<=", limit))
		r.Expect(r.stranded).To(BeEmpty())
		r.Expect(kube.Nodes.List(r.view, "")).To(HaveLen(4))
	})
}

// BenchmarkPools includes the cluster's share of an update with a tenth of the nodes down at once.
func BenchmarkPools(b *testing.B) {
	for _, workers := range []int{6, 500} {
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			for b.Loop() {
				r := busyRig(NewWithT(b), 1, false, workers, max(1, workers/10))
				for i := range workers / 2 {
					r.addWorkload("Deployment", fmt.Sprint("app", i), "replicas: 10", "")
					r.run(10 * time.Millisecond)
				}
				r.update("worker")
				r.run(2 * time.Hour)
				r.Expect(r.pool("worker").Updated()).To(BeTrue())
				r.kernel.Close()
			}
		})
	}
}
