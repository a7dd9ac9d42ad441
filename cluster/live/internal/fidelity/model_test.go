package fidelity

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// trials is how many runs in memory must agree before a specimen is used.
const trials = 24

// predict returns what the model makes of a specimen, and whether that is the
// same however ties and races fall.
func predict(s *specimen) (predicted history, certain bool) {
	predicted = simulate(s, 1)
	for seed := uint64(2); seed <= trials; seed++ {
		if other := simulate(s, seed); !slices.Equal(other.steps, predicted.steps) {
			return predicted, false
		}
	}
	return predicted, true
}

// simulate runs a specimen in memory. The first seed is a plain run. Of the
// others, some make the controllers slow beside the pods, as real ones are on a
// server that is sped up, and some rank the nodes at random before each step.
func simulate(s *specimen, seed uint64) history {
	kernel := sim.New(sim.Options{Seed: seed})
	defer kernel.Close()
	c, err := cluster.New(kernel, cluster.Options{})
	Expect(err).NotTo(HaveOccurred())
	defer c.Close()
	random := kernel.Rand("fidelity")
	if seed%3 == 0 {
		for _, name := range c.Components() {
			c.StaleCache(name, "", time.Duration(1+random.IntN(40))*time.Second, 1000*time.Hour)
		}
	}
	d := &driver{recorder: record(c.View())}
	d.client, err = c.Connect(kernel.Running()).Client(nil)
	Expect(err).NotTo(HaveOccurred())
	d.rest = func(_ int, look func() observation) (observation, bool) {
		if seed%2 == 0 {
			rankNodes(d, kube.Nodes.List(c.View(), ""), random.Perm)
		}
		for {
			_, changed := d.recorder.now()
			seen := look()
			Expect(kernel.Run(time.Hour)).To(Succeed())
			select {
			case <-changed:
			default:
				return seen, true
			}
		}
	}
	d.addStorageClass()
	return d.run(s)
}

// rankNodes uses taints that only advise, which outweigh the other scores and show in no message.
func rankNodes(d *driver, nodes []*corev1.Node, shuffle func(int) []int) {
	for i, rank := range shuffle(len(nodes)) {
		taints := slices.DeleteFunc(slices.Clone(nodes[i].Spec.Taints), func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectPreferNoSchedule })
		for n := range rank {
			taints = append(taints, corev1.Taint{Key: fmt.Sprint("rank-", n), Effect: corev1.TaintEffectPreferNoSchedule})
		}
		list, err := json.Marshal(taints)
		Expect(err).NotTo(HaveOccurred())
		d.patch(nodes[i], fmt.Sprintf(`{"spec":{"taints":%s}}`, list))
	}
}
