package sim_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/sim"
)

func TestSim(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "sim")
}

func Example() {
	kernel := sim.New(sim.Options{Seed: 1})
	defer kernel.Close()

	var booted sim.Signal
	kernel.NewActor("machine").After(3*time.Minute, func() {
		kernel.Because(kernel.Record(sim.Event{Verb: "Booted"}))
		booted.Notify()
	})
	kernel.NewActor("pool").Go(func() {
		booted.Wait(kernel, sim.Forever)
		kernel.Sleep(time.Second)
		for _, event := range kernel.Trace().Chain(kernel.Record(sim.Event{Verb: "Uncordoned"})) {
			fmt.Println(event)
		}
	})
	fmt.Println(kernel.Run(time.Hour))
	// Output:
	// 180.0s machine: Booted
	// 181.0s pool: Uncordoned
	// <nil>
}

var _ = Describe("Kernel", func() {
	var kernel *sim.Kernel
	var actor *sim.Actor
	BeforeEach(func() {
		kernel = sim.New(sim.Options{Seed: 1, SpinBudget: 100})
		actor = kernel.NewActor("a")
		DeferCleanup(kernel.Close)
	})

	It("runs timers in order of time, and skips those stopped or beyond the limit", func() {
		var fired []time.Duration
		note := func() { fired = append(fired, kernel.Elapsed()) }
		actor.After(3*time.Second, note)
		actor.After(time.Second, note)
		actor.After(2*time.Second, note).Stop()
		late := actor.After(time.Hour, note)

		Expect(kernel.Run(time.Minute)).To(Succeed())
		Expect(fired).To(Equal([]time.Duration{time.Second, 3 * time.Second}))
		Expect(kernel.Elapsed()).To(Equal(time.Minute))
		Expect(late.Pending()).To(BeTrue())
	})

	It("lets the seed order actors, and keeps each actor's own order", func() {
		order := func(seed uint64) (names string) {
			k := sim.New(sim.Options{Seed: seed})
			for _, name := range []string{"a", "b"} {
				each := k.NewActor(name)
				each.After(time.Second, func() { names += name + "1" })
				each.After(time.Second, func() { names += name + "2" })
			}
			Expect(k.Run(time.Minute)).To(Succeed())
			return names
		}
		var orders []string
		for seed := range uint64(20) {
			Expect(order(seed)).To(Equal(order(seed)))
			orders = append(orders, order(seed))
		}
		slices.Sort(orders)
		Expect(slices.Compact(orders)).To(Equal([]string{"a1a2b1b2", "b1b2a1a2"}))
	})

	It("keeps streams apart", func() {
		other := sim.New(sim.Options{Seed: 1})
		other.Rand("noise").Uint64()
		Expect(other.Rand("x").Uint64()).To(Equal(kernel.Rand("x").Uint64()))
		Expect(other.Rand("y").Uint64()).NotTo(Equal(kernel.Rand("z").Uint64()))
	})

	It("draws both ends of a range and nothing outside", func() {
		seen := map[time.Duration]bool{}
		for range 100 {
			seen[sim.Range{Min: time.Millisecond, Max: 2 * time.Millisecond}.Draw(actor.Rand())] = true
		}
		Expect(seen).To(Equal(map[time.Duration]bool{time.Millisecond: true, 2 * time.Millisecond: true}))
	})

	It("tells a timeout from a notification", func() {
		var signal sim.Signal
		var woken []bool
		actor.Go(func() { woken = append(woken, signal.Wait(kernel, time.Second), signal.Wait(kernel, time.Minute)) })
		actor.After(5*time.Second, signal.Notify)
		Expect(kernel.Run(time.Hour)).To(Succeed())
		Expect(woken).To(Equal([]bool{false, true}))
	})

	It("unwinds the tasks of a killed actor and drops its timers", func() {
		var log []string
		actor.Go(func() {
			defer func() { log = append(log, "unwound") }()
			kernel.Sleep(time.Minute)
			log = append(log, "woke")
		})
		actor.After(time.Minute, func() { log = append(log, "fired") })
		kernel.NewActor("killer").After(time.Second, actor.Kill)
		Expect(kernel.Run(time.Hour)).To(Succeed())
		Expect(log).To(Equal([]string{"unwound"}))
	})

	It("unwinds every task when an assertion ends the goroutine", func() {
		unwound := make(chan struct{})
		go func() {
			k := sim.New(sim.Options{})
			defer k.Close()
			k.NewActor("sleeper").Go(func() {
				defer close(unwound)
				k.Sleep(time.Hour)
			})
			k.NewActor("failing").Go(func() {
				k.Sleep(time.Second)
				runtime.Goexit()
			})
			_ = k.Run(time.Minute)
		}()
		Eventually(unwound).Should(BeClosed())
	})

	DescribeTable("reports a crash", func(start func(), message string) {
		start()
		Expect(kernel.Run(time.Hour)).To(MatchError(message))
	},
		Entry("of a task", func() { actor.Go(func() { panic("boom") }) }, "a crashed: boom"),
		Entry("of a timer", func() { actor.After(0, func() { panic("boom") }) }, "a crashed: boom"),
		Entry("of a loop that takes no time", func() {
			actor.Go(func() {
				for {
					kernel.Sleep(0)
				}
			})
		}, "a crashed: spun for 100 steps without time passing"),
	)

	It("digests what happened, but not its notes", func() {
		digest := func(event sim.Event) string {
			k := sim.New(sim.Options{})
			k.Record(event)
			return k.Trace().Digest()
		}
		base := sim.Event{Verb: "update", Key: sim.Key{Kind: "Pod", Name: "x"}, Code: 200}
		noted, refused, other := base, base, base
		noted.Note, refused.Code, other.Key.Name = "why", 409, "y"
		Expect(digest(noted)).To(Equal(digest(base)))
		Expect(digest(refused)).NotTo(Equal(digest(base)))
		Expect(digest(other)).NotTo(Equal(digest(base)))
	})

	It("runs posted work at the time that the pacer reached", func() {
		var paced *sim.Kernel
		var ranAt time.Duration
		paced = sim.New(sim.Options{Pace: func(next time.Duration) time.Duration {
			if paced.Elapsed() > 0 {
				return next
			}
			paced.Post(paced.NewActor("outside"), func() { ranAt = paced.Elapsed() })
			return time.Second
		}})
		Expect(paced.Run(time.Minute)).To(Succeed())
		Expect(ranAt).To(Equal(time.Second))
	})
})
