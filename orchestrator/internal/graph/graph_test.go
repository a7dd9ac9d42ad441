package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/orchestrator/internal/graph"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

func TestGraph(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "graph")
}

// manifests reads words such as 1a, a level and a component. A "!" marks a Job, and "-" has neither.
func manifests(words string) (list []*payload.Manifest) {
	for word := range strings.FieldsSeq(words) {
		m := &payload.Manifest{}
		if word != "-" {
			m.Level, m.Component = word[:1], word[1:2]
		}
		if strings.HasSuffix(word, "!") {
			m.Key = sim.Key{Group: "batch", Kind: "Job"}
		}
		list = append(list, m)
	}
	return list
}

// show gives each node as its tasks, and the nodes it comes after.
func show(nodes []graph.Node) string {
	var words []string
	for _, node := range nodes {
		words = append(words, strings.TrimSuffix(fmt.Sprint(node.Tasks, "<", node.After), "<[]"))
	}
	return strings.Join(words, " ")
}

var _ = DescribeTable("The graph", func(words, updating, initializing string) {
	Expect(show(graph.Updating(manifests(words)))).To(Equal(updating))
	Expect(show(graph.Initializing(manifests(words)))).To(Equal(initializing))
},
	Entry("is empty for no manifests", "", "", ""),
	Entry("runs a level's components side by side", "1a 2a 2a 2b 3a", "[0] [1 2]<[0] [3]<[0] [4]<[1 2]", "[0] [1 2] [3] [4]"),
	Entry("fuses levels of one component", "1a 2b - 3a 3b", "[0 1 2] [3]<[0] [4]<[0]", "[0] [1] [2] [3] [4]"),
	Entry("is cut by a file with no level", "1a 1b - - 1c 1d", "[0] [1] [2 3]<[0 1] [4]<[2] [5]<[2]", "[0] [1] [2] [3] [4] [5]"),
	Entry("is cut by every Job", "1a 1b 1b! 1b! 1b 1c", "[0] [1] [2]<[0 1] [3]<[2] [4]<[3] [5]<[3]", "[0] [1] [2]<[0 1] [3]<[2] [4]<[3] [5]<[3]"),
)

var _ = Describe("Reconciling", func() {
	order := func(words string, attempt int) (tasks []int) {
		for _, node := range graph.Reconciling(manifests(words), attempt) {
			tasks = append(tasks, node.Tasks...)
		}
		return tasks
	}
	sixteen := strings.Repeat("- ", 16)

	It("rotates one shuffle for eight attempts, then shuffles anew", func() {
		first := order(sixteen, 0)
		Expect(order(sixteen, 3)).To(Equal(slices.Concat(first[6:], first[:6])))
		Expect(order(sixteen, 8)).To(And(ConsistOf(first), Not(Equal(first))))
	})

	It("rotates a few nodes one at a time", func() {
		first := order("- - -", 0)
		Expect(order("- - -", 4)).To(Equal(slices.Concat(first[1:], first[:1])))
	})

	It("moves nothing past a Job", func() {
		for attempt := range 20 {
			tasks := order("1a 1b 1c 2a! 3a 3b", attempt)
			Expect(tasks[:3]).To(ConsistOf(0, 1, 2))
			Expect(tasks[3]).To(Equal(3))
		}
	})
})
