package conformance_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/sim"
)

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conformance")
}

// realServer returns the envtest back end, or skips.
func realServer(t interface {
	Skip(...any)
	Fatal(...any)
},
) cluster.Backend {
	if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("this needs a real API server: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
	}
	backend, err := live.Envtest(live.Options{Progress: os.Stderr})
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

// side is a bare API server, and the last request that it saw.
type side struct {
	*cluster.Cluster
	kernel *sim.Kernel
	last   kube.Exchange
}

func newSide(t interface {
	Cleanup(func())
	Fatal(...any)
}, backend cluster.Backend,
) *side {
	s := &side{kernel: sim.New(sim.Options{Seed: 1})}
	var err error
	if s.Cluster, err = cluster.New(s.kernel, cluster.Options{Backend: backend, APIOnly: true}); err != nil {
		t.Fatal(err)
	}
	s.Observe(func(exchange kube.Exchange) { s.last = exchange })
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	})
	return s
}

// verdict is all that the two back ends must agree on about a request.
type verdict struct {
	Code    int
	Reason  string
	Changes []map[string]any
}

func (s *side) answer(request kube.Request) verdict {
	_, err := s.Write(request)
	v := verdict{Code: s.last.Event.Code, Reason: string(apierrors.ReasonForError(err))}
	for _, change := range s.last.Changes {
		v.Changes = append(v.Changes, contentOf(change.New))
	}
	return v
}

func contentOf(object kube.Object) map[string]any {
	if object == nil || objects.Content(object) != nil {
		return objects.Content(object)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		panic(err)
	}
	return content
}

// twins are the two back ends, given the same requests at the same times.
type twins struct{ memory, real *side }

// differ sends a request to both, and describes how their answers differ.
func (t twins) differ(request kube.Request) string {
	ours, theirs := t.memory.answer(request), t.real.answer(request)
	if err := t.real.Err(); err != nil {
		return err.Error()
	}
	if ours.Code == theirs.Code && ours.Reason == theirs.Reason &&
		slices.EqualFunc(ours.Changes, theirs.Changes, func(a, b map[string]any) bool { return objects.EqualJSON(a, b) }) {
		return ""
	}
	if ours.Code != theirs.Code {
		ours.Changes, theirs.Changes = nil, nil
	}
	return fmt.Sprintf("memory: %s\nreal:   %s\n(-memory +real)\n%s", t.memory.last.Event, t.real.last.Event, cmp.Diff(ours, theirs))
}
