package conformance_test

import (
	"flag"
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/sim"
)

var long = flag.Bool("long", false, "compare the back ends on everything, not on a sample")

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conformance")
}

// realServer returns the envtest back end, or skips.
func realServer(t testing.TB) cluster.Backend {
	if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("this needs a real API server: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
	}
	backend, err := live.Envtest(live.Options{Progress: os.Stderr})
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

// onlyIfLong skips a spec that is not part of the sample.
func onlyIfLong() {
	if !*long {
		Skip("make conformance runs this")
	}
}

// bare is a cluster that has only its API server, and the last request that it saw.
type bare struct {
	*cluster.Cluster
	kernel *sim.Kernel
	last   kube.Exchange
}

func newBare(t testing.TB, backend cluster.Backend) *bare {
	b := &bare{kernel: sim.New(sim.Options{Seed: 1, SpinBudget: 1_000_000})}
	var err error
	if b.Cluster, err = cluster.New(b.kernel, cluster.Options{Backend: backend, APIOnly: true}); err != nil {
		t.Fatal(err)
	}
	b.Observe(func(exchange kube.Exchange) { b.last = exchange })
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Fatal(err)
		}
	})
	return b
}

// try sends a request and returns its status code.
func (b *bare) try(request kube.Request) int {
	_, _ = b.Write(request) // the code tells of any refusal
	if err := b.Err(); err != nil {
		panic(err)
	}
	return b.last.Event.Code
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
