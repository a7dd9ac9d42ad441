package control_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/sim"
)

func TestControl(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Control")
}

var _ = Describe("A queue", func() {
	const ms = time.Millisecond
	var (
		kernel   *sim.Kernel
		actor    *sim.Actor
		queue    *control.Queue[string]
		synced   []time.Duration
		cause    sim.EventID
		failures int
	)
	BeforeEach(func() {
		kernel, synced, failures = sim.New(sim.Options{}), nil, 0
		actor = kernel.NewActor("controller")
		queue = control.NewQueue(actor, func(string) error {
			synced, cause = append(synced, kernel.Elapsed()), kernel.Cause()
			if failures--; failures >= 0 {
				return errors.New("refused")
			}
			return nil
		})
	})
	run := func() []time.Duration {
		Expect(kernel.Run(time.Hour)).To(Succeed())
		return synced
	}

	It("syncs once for changes that come together, because of the first", func() {
		for _, change := range []sim.EventID{7, 8} {
			kernel.Because(change)
			queue.Add("a")
		}
		Expect(run()).To(HaveLen(1))
		Expect(cause).To(BeEquivalentTo(7))
	})

	It("keeps only the earliest wish for later", func() {
		for _, delay := range []time.Duration{time.Minute, time.Second, 2 * time.Second} {
			queue.AddAfter("a", delay)
		}
		Expect(run()).To(Equal([]time.Duration{time.Second}))
	})

	It("drops a wish for later when it syncs", func() {
		queue.AddAfter("a", time.Minute)
		queue.Add("a")
		Expect(run()).To(Equal([]time.Duration{10 * ms}))
	})

	It("doubles the wait after each error, up to a minute", func() {
		failures = 15
		queue.Add("a")
		Expect(run()).To(HaveLen(16))
		Expect(synced[:4]).To(Equal([]time.Duration{10 * ms, 110 * ms, 310 * ms, 710 * ms}))
		Expect(synced[15] - synced[14]).To(Equal(time.Minute))
	})

	It("ends with its actor", func() {
		queue.Add("a")
		actor.Kill()
		Expect(run()).To(BeEmpty())
	})
})
