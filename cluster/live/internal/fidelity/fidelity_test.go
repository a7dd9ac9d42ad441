package fidelity

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/diff"
)

var (
	clusters  = flag.Int("clusters", 5, "how many generated clusters to compare")
	firstSeed = flag.Uint64("first", 1, "the first seed to try")
)

// fullRun is the number of clusters from which every feature must be among them.
const fullRun = 100

func TestFidelity(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "fidelity")
}

var _ = Describe("the real scheduler and controller manager", func() {
	var real *plane
	BeforeEach(func() {
		if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
			Skip("this needs a real control plane: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
		}
		real = startPlane()
		DeferCleanup(real.stop)
	})

	It("do to generated clusters what ours do", func() {
		var differing []uint64
		met, steps, verdicts := map[string]int{}, 0, map[string]bool{}
		seed := *firstSeed
		for compared := 0; compared < *clusters; seed++ {
			s := generate(seed)
			predicted, certain := predict(s)
			if !certain {
				continue
			}
			compared++
			seen := real.follow(s, predicted)
			if difference := differenceOf(s, predicted, seen); difference != "" {
				differing = append(differing, seed)
				fmt.Printf("seed %d differs %s\n", seed, difference)
				continue
			}
			fmt.Printf("seed %d agrees in %d steps: %s\n", seed, len(seen.steps), seen.outcome)
			steps += len(seen.steps)
			met[seen.outcome]++
			for feature := range s.features {
				met[feature]++
			}
			for _, step := range seen.steps {
				for line := range strings.Lines(step.text) {
					if _, verdict, found := strings.Cut(line, ": 0/"); found {
						verdicts[strings.TrimSpace(verdict)] = true
					}
				}
			}
		}
		fmt.Printf("\n%d of %d clusters agree, of %d generated: %d steps, %d distinct scheduler messages\n", *clusters-len(differing), *clusters, seed-*firstSeed, steps, len(verdicts))
		for _, name := range slices.Sorted(maps.Keys(met)) {
			fmt.Printf("%5d %s\n", met[name], name)
		}
		Expect(differing).To(BeEmpty(), "repeat one with: make fidelity FIRST=SEED CLUSTERS=1")
		if *clusters >= fullRun {
			Expect(slices.Collect(maps.Keys(met))).To(ContainElements(features))
		}
		if *clusters > 1 {
			Expect(met).To(And(HaveKey(completed), Or(HaveKey(drainHangs), HaveKey(rolloutHangs))))
		}
	})
})

func differenceOf(s *specimen, predicted, seen history) string {
	for i, step := range seen.steps {
		if i >= len(predicted.steps) || step != predicted.steps[i] {
			var input []byte
			for _, w := range s.workloads {
				objects, _ := json.Marshal(w.objects)
				input = fmt.Appendln(input, string(objects), w.rollout)
			}
			model := predicted.steps[min(i, len(predicted.steps)-1)]
			return fmt.Sprintf("at step %d, %s:\n%s\n%s", i+1, step.name, diff.Diff("ours", []byte(model.text+"\n"), "real", []byte(step.text+"\n")), input)
		}
	}
	if seen.outcome != predicted.outcome || len(seen.steps) != len(predicted.steps) {
		return fmt.Sprintf("in its outcome: ours is %q, and the real one %q", predicted.outcome, seen.outcome)
	}
	return ""
}
