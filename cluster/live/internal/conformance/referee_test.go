package conformance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

// referee is the envtest back end, but also asks the memory back end about each
// request, and notes where they differ. The real answer stands, so one
// difference never causes another. It serves one cluster at a time.
type referee struct {
	backend.Backend
	ours, theirs backend.Decider
	differences  []string
}

func newReferee(t testing.TB) *referee { return &referee{Backend: realServer(t)} }

func (r *referee) Open(state backend.State) (_ backend.Decider, err error) {
	r.ours = must(memory.Backend{}.Open(state))
	r.theirs, err = r.Backend.Open(state)
	return r, err
}

func (r *referee) Close() error { return r.theirs.Close() }

func (r *referee) Decide(request *backend.Request) ([]kube.Change, error) {
	changes, refusal := r.ours.Decide(request)
	ours := verdictOf(changes, refusal)
	changes, err := r.theirs.Decide(request)
	if theirs := verdictOf(changes, err); !ours.equals(theirs) {
		difference := fmt.Sprintf("%s %s %s/%s\nmemory: %d %s %v\nreal:   %d %s %v\n", request.Verb, request.Kind.Kind, request.Namespace, request.Name,
			ours.code, ours.reason, refusal, theirs.code, theirs.reason, err)
		if refusal == nil && err == nil {
			difference += "(-memory +real)\n" + cmp.Diff(ours.stored, theirs.stored)
		}
		r.differences = append(r.differences, difference+fmt.Sprintf("sent: %.2000s%s %s\nstored before: %.2000s\n",
			must(json.Marshal(request.Object)), request.Patch, must(json.Marshal(request.DeleteOptions)), must(json.Marshal(request.Before))))
	}
	return changes, err
}

// report fails a test if there has been a difference.
func (r *referee) report(t testing.TB) {
	if len(r.differences) > 0 {
		t.Errorf("%d differences:\n%s", len(r.differences), strings.Join(r.differences, "\n"))
	}
}

// verdict is all that the two back ends must agree on about a request.
type verdict struct {
	// code is 0 for consent.
	code   int32
	reason metav1.StatusReason
	stored []map[string]any
}

func verdictOf(changes []kube.Change, err error) (v verdict) {
	if err != nil {
		status := apiserver.StatusOf(err)
		return verdict{code: status.Code, reason: status.Reason}
	}
	for _, change := range changes {
		if change.New != nil {
			change.New = objects.Shallow(change.New)
			// The write path sets these afterwards, on any back end.
			change.New.SetResourceVersion("")
			change.New.SetManagedFields(nil)
		}
		v.stored = append(v.stored, contentOf(change.New))
	}
	return v
}

func (v verdict) equals(other verdict) bool {
	return v.code == other.code && v.reason == other.reason &&
		slices.EqualFunc(v.stored, other.stored, func(a, b map[string]any) bool { return fieldpath.Equal(a, b) })
}

func contentOf(object kube.Object) map[string]any {
	if object == nil || objects.Content(object) != nil {
		return objects.Content(object)
	}
	return must(runtime.DefaultUnstructuredConverter.ToUnstructured(object))
}
