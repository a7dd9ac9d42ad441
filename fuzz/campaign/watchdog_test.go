package campaign_test

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/sim"
)

// trigger is the fault at which a worker misbehaves. Some runs have it.
const trigger = string(scenarios.APIOutage)

var (
	hoard [][]byte
	turns atomic.Int64

	misdeeds = map[string]func(){
		"chatter": func() { fmt.Println(`{"Answer": {"Fatal": "this is no reply"}}`) },
		"panic":   func() { panic("out of cheese") },
		"die": func() {
			go panic("out of reach")
			time.Sleep(time.Hour)
		},
		"exit": func() { os.Exit(0) },
		"spin": func() {
			for {
				turns.Add(1)
			}
		},
		"eat": func() {
			for {
				hoard = append(hoard, make([]byte, 1<<20))
				time.Sleep(time.Millisecond)
			}
		},
	}
)

func misbehaving(how string) scenarios.Options {
	return scenarios.Options{OnEvent: func(event sim.Event) {
		if event.Verb == "FaultStarted" && event.Key.Name == trigger {
			misdeeds[how]()
		}
	}}
}

var _ = Describe("A campaign goes on", Ordered, ContinueOnFailure, func() {
	var culprit, runs, culprits int
	BeforeAll(func() {
		options := varying(harmless, 500)
		options.First, options.Run = true, misbehaving("panic")
		culprit = run(options).Findings[0].Run
		runs = culprit + 3
		culprits = run(varying(harmless, runs)).Coverage[trigger]
	})

	DescribeTable("and has a finding, after a run that", func(how, message string, limit func(*campaign.Options)) {
		options := varying(harmless, runs)
		options.WorkerArgs = []string{workerArgument, how}
		if limit != nil {
			limit(&options)
		}
		summary := run(options)
		Expect(summary.Runs).To(Equal(runs))
		Expect(summary.Coverage["node-rebooted"]).To(BeNumerically(">=", runs-culprits))
		Expect(summary.Findings).To(ConsistOf(And(
			HaveField("Invariant", "no-crash"), HaveField("Run", culprit), HaveField("Count", culprits),
			HaveField("Message", ContainSubstring(message)), HaveField("Scenario", ContainSubstring(trigger)),
		)))
	},
		Entry("panics", "panic", "out of cheese", nil),
		Entry("takes its process down", "die", "the process died: panic: out of reach", nil),
		Entry("exits as if all were well", "exit", "the process died: exit status 0", nil),
		Entry("spins", "spin", "spun or hung", func(o *campaign.Options) { o.TimeLimit = time.Second }),
		Entry("eats memory", "eat", "ate more memory", func(o *campaign.Options) { o.MemoryLimit = 64 << 20 }),
	)

	It("and neither loses nor blames the runs that were sent along with a fatal one", func() {
		const many = 100
		panicking, dying := varying(harmless, many), varying(harmless, many)
		panicking.Run, dying.WorkerArgs = misbehaving("panic"), []string{workerArgument, "die"}
		want, got := run(panicking), run(dying)
		Expect(want.Findings[0].Count).To(BeNumerically(">", 2))
		Expect(got.Runs).To(Equal(many))
		Expect(got.Findings).To(ConsistOf(And(HaveField("Run", culprit), HaveField("Count", want.Findings[0].Count))))
		Expect(got.Coverage["node-rebooted"]).To(Equal(many - want.Findings[0].Count))
	})
})
