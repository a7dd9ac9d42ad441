package orchestrator_test

import (
	"flag"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
)

// TestUpdateUnderFaults holds the orchestrator to its promises whatever befalls it:
// no refused update starts, levels go in order, Completed is true, and in the
// end the last request is met and all is quiet.
func TestUpdateUnderFaults(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		NewWithT(t).Expect(seed.Value.Set("1")).To(Succeed())
	}
	first, second, third := release("1.0.0"), release("1.0.1"), release("1.0.2")
	rapid.Check(t, func(t *rapid.T) {
		w := openWorld(NewGomega(func(message string, _ ...int) { t.Fatal(message) }), rapid.Uint64().Draw(t, "seed"))
		defer w.kernel.Close()
		w.install(first, second, third)
		broken := watchPromises(w)

		target := "1.0.1"
		w.ask(target)
		admin := w.kernel.NewActor("admin")
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			w.run(time.Duration(rapid.IntRange(0, 40_000).Draw(t, "pause")) * time.Millisecond)
			length := time.Duration(rapid.IntRange(1, 600).Draw(t, "length")) * time.Second
			kind := rapid.SampledFrom([]string{"", "ClusterVersion", "ClusterOperator", "ConfigMap"}).Draw(t, "kind")
			switch rapid.SampledFrom([]string{"api", "stale", "restart", "kill at a write", "override", "degrade", "retarget"}).Draw(t, "step") {
			case "api":
				effect := rapid.SampledFrom([]cluster.APIEffect{cluster.APIError, cluster.APIConflict, cluster.APIOutage, cluster.APILostReply}).Draw(t, "effect")
				chance := rapid.SampledFrom([]float64{0, 0.5}).Draw(t, "chance")
				admin.After(length, w.cluster.InjectAPIFault(cluster.APIFault{Actor: operatorActor, Kind: kind, Effect: effect, Chance: chance}))
			case "stale":
				w.cluster.StaleCache(operatorActor, kind, length/4, length)
			case "restart":
				w.restart(length / 20)
			case "kill at a write":
				left := rapid.IntRange(1, 6).Draw(t, "writes")
				w.cluster.Observe(func(exchange kube.Exchange) {
					if exchange.Event.Actor == operatorActor {
						if left--; left == 0 {
							w.restart(time.Second)
						}
					}
				})
			case "override":
				w.spec("overrides: [{kind: Secret, name: other, unmanaged: true}]")
				admin.After(length, func() { w.spec("overrides: null") })
			case "degrade":
				w.setCondition("dns", api.Degraded, "True")
				admin.After(length, func() { w.setCondition("dns", api.Degraded, "False") })
			case "retarget":
				target = "1.0.2"
				w.ask(target)
			}
		}
		w.run(time.Hour)
		w.Expect(*broken).To(BeEmpty())
		w.Expect(w.history()[0]).To(Equal(target + " Completed"))
		w.Expect(w.condition(api.Failing)).To(Equal("False: "))
		w.Expect(w.condition(api.Upgradeable)).To(BeEmpty())
		w.Expect(w.condition(api.ReleaseAccepted)).To(HavePrefix("True"))
		events := w.kernel.Trace().Len()
		w.run(time.Hour)
		w.Expect(w.kernel.Trace().Len()).To(Equal(events))
	})
}

// watchPromises lists the writes that break a promise.
func watchPromises(w *world) *[]string {
	var broken []string
	before := map[string][]string{"console": {"etcd"}, "dns": {"etcd"}, "network": {"etcd", "console", "dns"}}
	inForce := "1.0.0"
	w.cluster.Observe(func(exchange kube.Exchange) {
		if exchange.Event.Actor != operatorActor || len(exchange.Changes) == 0 {
			return
		}
		demand := func(holds bool, promise string) {
			if !holds {
				broken = append(broken, promise+": "+exchange.Event.String())
			}
		}
		cv, name := w.version(), exchange.Event.Key.Name
		demand(cv.Status.Desired.Version == inForce || len(cv.Spec.Overrides) == 0, "overrides block")
		inForce = cv.Status.Desired.Version
		if exchange.Event.Key.Kind == "ConfigMap" {
			demand(w.applied(name) == inForce, "only the release in force is written")
			for _, earlier := range before[name] {
				demand(w.applied(earlier) == inForce, "levels go in order")
			}
		}
		demand(cv.Status.History[0].State != api.CompletedUpdate || w.applied("network") == inForce, "Completed is true")
	})
	return &broken
}

// BenchmarkUpdate is an update of four operators and the hour after it.
func BenchmarkUpdate(b *testing.B) {
	from, to := release("1.0.0"), release("1.0.1")
	for b.Loop() {
		w := openWorld(NewWithT(b), 1).install(from, to)
		w.ask("1.0.1")
		w.run(time.Hour)
		w.kernel.Close()
	}
}
