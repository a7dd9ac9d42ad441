package campaign_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/sim"
)

var _ = Describe("A campaign", Ordered, ContinueOnFailure, func() {
	const runs = 40
	var whole *campaign.Summary
	BeforeAll(func() { whole = run(varying(unlucky, runs)) })

	It("groups failed runs by cause, and saves each cause shrunk", func() {
		Expect(whole.Runs).To(Equal(runs))
		Expect(whole.Findings).To(ConsistOf(HaveField("Subject", "Deployment/shop/web"), HaveField("Subject", "StatefulSet/shop/db")))
		Expect(whole.Findings[0].Count + whole.Findings[1].Count).To(And(BeNumerically(">", 2), BeNumerically("<", runs)))
		for _, finding := range whole.Findings {
			Expect(finding.Shrunk).To(BeTrue())
			Expect(finding.File).To(Equal(fmt.Sprintf("findings/available-%d.yaml", finding.Run)))
			Expect(strings.Count(read(finding.Path()), "\n")).To(And(Equal(finding.Lines), BeNumerically("<", strings.Count(unlucky, "\n"))))
			Expect(replay(finding).Violations).To(ConsistOf(HaveField("Message", finding.Message)))
		}
		Expect(load(whole.Parts[0].Folder)).To(Equal(whole))
	})

	It("counts the situations that it reached, and names the others", func() {
		Expect(whole.Coverage).To(HaveKeyWithValue("node-rebooted", runs))
		Expect(whole.Coverage).To(HaveKeyWithValue("api-outage", And(BeNumerically(">", 0), BeNumerically("<", runs))))
		Expect(whole.NeverReached).To(ContainElements("eviction-refused", "restart-mid-level"))
		for _, name := range whole.NeverReached {
			Expect(whole.Coverage).NotTo(HaveKey(name))
		}
	})

	It("finds the same in three shards", func() {
		var shards []*campaign.Summary
		for _, index := range []int{2, 0, 1} {
			options := varying(unlucky, runs)
			options.Shard = campaign.Shard{Index: index, Count: 3}
			run(options)
			shards = append(shards, load(options.Folder))
		}
		merged, err := campaign.Merge(shards...)
		Expect(err).NotTo(HaveOccurred())
		Expect(substance(merged)).To(Equal(substance(whole)))
		Expect(merged.MissingShards).To(BeEmpty())
		Expect(merged.History[len(merged.History)-1].Runs).To(Equal(runs))

		Expect(campaign.Merge(shards[0], shards[1])).To(HaveField("MissingShards", ConsistOf("1/3 of seed 1")))
		Expect(campaign.Merge(shards[0], shards[0])).Error().To(MatchError(ContainSubstring("overlap")))
		Expect(campaign.Merge(shards[0], whole)).Error().To(MatchError(ContainSubstring("overlap")))
		shards[1].Executable = "other"
		Expect(campaign.Merge(shards...)).Error().To(MatchError(ContainSubstring("a seed means a scenario only within one build")))
	})

	It("finds the same in child processes", func() {
		options := varying(unlucky, runs)
		options.Workers, options.WorkerArgs = 3, []string{workerArgument, "chatter"}
		Expect(substance(run(options))).To(Equal(substance(whole)))
	})

	It("finds the same if it stops at its first finding, is cancelled, and goes on", func() {
		options := varying(unlucky, runs)
		options.First = true
		first := run(options)
		Expect(first.Runs).To(Equal(whole.Findings[0].Run))
		Expect(first.Findings).To(ConsistOf(HaveField("Scenario", whole.Findings[0].Scenario)))

		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		options.First, options.Workers = false, 1
		started := 0
		options.Run.OnEvent = onStart(func() {
			if started++; started == 10 {
				cancel()
			}
		})
		cancelled, err := campaign.Run(ctx, options)
		Expect(err).To(MatchError(context.Canceled))
		Expect(cancelled.Runs).To(And(BeNumerically(">", first.Runs), BeNumerically("<", runs)))
		Expect(load(options.Folder)).To(And(HaveField("Runs", cancelled.Runs), HaveField("Parts", ConsistOf(HaveField("Finished", false)))))

		Expect(substance(run(options))).To(Equal(substance(whole)))
		Expect(substance(run(options))).To(Equal(substance(whole)), "a campaign that has finished does nothing more")
	})

	It("runs other scenarios from another seed", func() {
		options := varying(unlucky, runs)
		options.Seed, options.Run.Allow = 2, []string{"available"}
		other := run(options)
		Expect(other.Findings).To(BeEmpty())
		Expect(other.Coverage).NotTo(Equal(whole.Coverage))
	})

	It("replaces no file of the user's", func() {
		options := varying(unlucky, runs)
		taken, notes := filepath.Join(options.Folder, whole.Findings[0].File), filepath.Join(options.Folder, "notes.txt")
		write(taken, "mine")
		write(notes, "mine too")
		options.First = true
		finding := run(options).Findings[0]
		Expect([]string{read(taken), read(notes), read(finding.Path())}).To(Equal([]string{"mine", "mine too", whole.Findings[0].Scenario}))
	})
})

func onStart(do func()) func(sim.Event) {
	return func(event sim.Event) {
		if event.ID == 1 {
			do()
		}
	}
}

var _ = Describe("A campaign's folder", func() {
	DescribeTable("is not resumed, and stays as it is,", func(change func(*campaign.Options), reason string) {
		options := varying(harmless, 2)
		run(options)
		change(&options)
		path := filepath.Join(options.Folder, "campaign.json")
		before := read(path)
		Expect(try(options)).Error().To(MatchError(And(ContainSubstring(options.Folder), ContainSubstring(reason))))
		Expect(read(path)).To(Equal(before))
	},
		Entry("with another seed", func(o *campaign.Options) { o.Seed = 2 }, "has seed 1, not 2"),
		Entry("as another shard", func(o *campaign.Options) { o.Shard = campaign.Shard{Index: 1, Count: 2} }, "is shard 0/1, not 1/2"),
		Entry("with a defect", func(o *campaign.Options) { o.Run.Defects = []string{"no-uncordon"} }, "other defects (none, not no-uncordon)"),
		Entry("with an allowance", func(o *campaign.Options) { o.Run.Allow = []string{"available"} }, "allowed other findings"),
		Entry("with another scenario", func(o *campaign.Options) { o.Scenario = nil }, "other input (harmless, not generated scenarios)"),
		Entry("with an edited scenario", func(o *campaign.Options) { o.Scenario.Cluster.Pools[0].Nodes++ }, "has changed"),
		Entry("with fewer runs than it has", func(o *campaign.Options) { o.Runs = 1 }, "already past run 1"),
		Entry("by another build", func(o *campaign.Options) {
			path := filepath.Join(o.Folder, "campaign.json")
			write(path, strings.Replace(read(path), load(o.Folder).Executable, "0123", 1))
		}, "a seed means a scenario only within one build"),
		Entry("if its campaign.json is the user's own", func(o *campaign.Options) {
			write(filepath.Join(o.Folder, "campaign.json"), `{"slogan": "vote"}`)
		}, "not a campaign that upsim saved"),
	)

	It("holds one campaign at a time", func() {
		options := varying(harmless, 2)
		second := options
		var refusal error
		options.Progress = func(*campaign.Summary) { _, refusal = try(second) }
		run(options)
		Expect(refusal).To(MatchError(ContainSubstring("another campaign is running in it")))
		Expect(run(second).Runs).To(Equal(2))
	})

	It("is refused at the start if findings could not be saved in it", func() {
		options := varying(harmless, 2)
		write(filepath.Join(options.Folder, "findings"), "mine")
		Expect(try(options)).Error().To(MatchError(ContainSubstring("findings")))
	})

	It("is not made for bad input", func() {
		options := varying(harmless, 2)
		options.Run.Defects = []string{"typo"}
		Expect(try(options)).Error().To(MatchError(ContainSubstring("typo")))
		Expect(options.Folder).NotTo(BeAnExistingFile())
	})

	It("brings no file from outside it into a summary", func() {
		options := varying(unlucky, 0)
		options.First = true
		file, path := run(options).Findings[0].File, filepath.Join(options.Folder, "campaign.json")
		write(filepath.Join(options.Folder, "..", "private"), "private")
		write(path, strings.Replace(read(path), file, "../private", 1))
		Expect(campaign.Load(options.Folder)).Error().To(MatchError(ContainSubstring("escapes")))
	})
})

var _ = Describe("A campaign on a user's input", func() {
	It("knows a dump by its content, wherever it is", func() {
		const dump = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}\n"
		options, home := varying(harmless, 2), GinkgoT().TempDir()
		use := func(name, text string) {
			options.Scenario.Cluster.Snapshot = filepath.Join(home, name)
			write(filepath.Join(home, name, "objects.yaml"), text)
		}
		use("here", dump)
		run(options)
		use("there", dump)
		run(options)
		use("there", strings.Replace(dump, "name: a", "name: b", 1))
		Expect(try(options)).Error().To(MatchError(ContainSubstring("has changed")))
		options.Folder = filepath.Join(home, "there", "out")
		Expect(try(options)).Error().To(MatchError(ContainSubstring("inside its input")))
	})

	It("saves no Secret's data, shrunk or not", func() {
		encoded := base64.StdEncoding.EncodeToString([]byte("hunter2"))
		options := varying(fmt.Sprintf(`
apiVersion: upsim/v1
kind: Scenario
cluster:
  nodes: none
  objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: pull, namespace: default, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}
    type: kubernetes.io/dockerconfigjson
    stringData: {.dockerconfigjson: '{"password": "hunter2"}'}
releases:
- version: 1.0.0
  files: {0000_50_a_b.yaml: [{apiVersion: v1, kind: Secret, metadata: {name: b, namespace: default}, data: {key: %[1]s}}]}
- version: 1.1.0
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: c, namespace: default}, stringData: {key: hunter2-$VERSION}}]
  changes: [{object: Secret/default/c, patch: {data: {other: %[1]s}}}]
changes: [{object: Secret/default/pull, patch: {stringData: {key: hunter2}}}]
steps:
- install: 1.0.0
- apply: [{apiVersion: v1, kind: Secret, metadata: {name: d, namespace: default}, stringData: {key: hunter2}}]
- patch: {object: Secret/default/d, with: {data: {key: %[1]s}}}
- update: 1.1.0
checks: [{name: a/../gone, atEnd: '!exists("Secret/default/pull")'}]`, encoded), 1)
		secretless := Not(Or(ContainSubstring("hunter2"), ContainSubstring(encoded)))
		var unshrunk string
		options.Workers, options.Run.OnEvent = 1, onStart(func() {
			if text, err := os.ReadFile(filepath.Join(options.Folder, "findings", "a-gone-1.yaml")); err == nil {
				unshrunk = string(text)
			}
		})
		finding := run(options).Findings[0]
		Expect(unshrunk).To(And(secretless, ContainSubstring("Secret/default/d")))
		Expect(scenarios.Run(parse(unshrunk), scenarios.Options{})).To(HaveField("Violations", ConsistOf(HaveField("Invariant", "a/../gone"))))
		Expect(read(finding.Path())).To(And(secretless, ContainSubstring("kind: Secret")))
		Expect(finding.Shrunk).To(BeTrue())
		Expect(replay(finding).Verdict).To(Equal(scenarios.Failed))
	})

	It("does one run, however little time it has", func() {
		options := varying(harmless, 0)
		options.For = time.Nanosecond
		Expect(run(options).Runs).To(Equal(1))
	})
})

var _ = Describe("A campaign of generated scenarios", func() {
	It("keeps nothing of the runs that passed", func() {
		const warm, runs = 10, 70
		var heap, goroutines []int
		started := 0
		options := campaign.Options{Runs: runs, Workers: 1, Folder: GinkgoT().TempDir()}
		options.Run.OnEvent = onStart(func() {
			if started++; started == warm || started == runs {
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC()
				runtime.ReadMemStats(&stats)
				heap, goroutines = append(heap, int(stats.HeapAlloc)), append(goroutines, runtime.NumGoroutine())
			}
		})
		Expect(run(options).Findings).To(BeEmpty())
		// One run's trace and objects alone take more than 100 KiB.
		Expect(heap[1] - heap[0]).To(BeNumerically("<", 3<<20))
		Expect(goroutines[1] - goroutines[0]).To(BeNumerically("<", 5))
	})
})
