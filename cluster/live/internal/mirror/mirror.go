// Package mirror has a real API server decide a simulated cluster's requests.
//
// The server stamps objects with random UIDs and addresses and the wall clock.
// The simulation has its own. So each answer is restamped, and then written
// straight into the server's etcd. The two stores thus stay equal but for their
// resource versions, which are translated in each request.
package mirror

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live/internal/plane"
	"github.com/upsim/upsim/sim"
)

const patience = 2 * time.Minute

var apiServices = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// restamped has the kinds whose updates, too, can take something from the server's clock or allocators.
var restamped = map[schema.GroupKind]bool{kube.Services.GroupKind: true, kube.Volumes.GroupKind: true, kube.CRDs: true}

type mirror struct {
	backend.State
	plane *plane.Plane
	api   *http.Client
	model backend.Decider
	// versions has the server's resource version of each stored object.
	versions map[sim.Key]string
	// unsettled has the kinds that the server's own caches may be behind on.
	unsettled map[schema.GroupKind]bool
}

// New returns a decider that owns a fresh server.
func New(server *plane.Plane, state backend.State) (backend.Decider, error) {
	m := &mirror{
		State: state, plane: server,
		versions: map[sim.Key]string{}, unsettled: map[schema.GroupKind]bool{},
	}
	var err error
	if m.api, err = rest.HTTPClientFor(server.Config); err != nil {
		return nil, err
	}
	m.api.Timeout = patience
	if m.model, err = (memory.Backend{}).Open(state); err != nil {
		return nil, err
	}
	return m, m.plantProbes()
}

func (m *mirror) Close() error {
	m.api.CloseIdleConnections()
	return m.plane.Stop()
}

func (m *mirror) Decide(r *backend.Request) (changes []kube.Change, err error) {
	if r.DryRun { // the server's answer would have to be restamped without being stored
		return m.model.Decide(r)
	}
	if m.keptFromServer(r) {
		changes, err = m.impose(r)
	} else if err = m.prepare(r); err == nil {
		changes, err = m.admit(r)
	}
	// Addresses are the simulation's to give. The server's ledger trails by minutes.
	if r.Kind == kube.Services.GroupKind && apierrors.IsInvalid(err) && strings.HasSuffix(err.Error(), "is already allocated") {
		changes, err = m.impose(r)
	}
	if _, refused := err.(apierrors.APIStatus); err != nil && !refused { //nolint:errorlint // A wrapped status is a failure of ours.
		return nil, fmt.Errorf("%v\n%s", err, m.plane.LastWords()) //nolint:errorlint // Nor may it be taken for a refusal.
	}
	for _, change := range changes {
		m.unsettled[change.Kind] = true
	}
	return changes, err
}

// keptFromServer picks out what a server has no request for, would dial out
// for, or would finish later, on the wall clock.
func (m *mirror) keptFromServer(r *backend.Request) bool {
	switch {
	case r.Verb == kube.Restore, r.Kind == apiServices:
		return true
	case r.Verb == kube.Create && rehearses(r) && r.Object.GetResourceVersion() != "":
		return true // a dry run overlooks this mistake
	case r.Kind == kube.Services.GroupKind:
		// The server would make a Service with no address out of this.
		return r.Verb == kube.UpdateStatus && r.Before == nil
	case r.Kind == kube.CRDs && r.Verb == kube.Patch && r.Before != nil && objects.Map(objects.Content(r.Before), "spec", "conversion")["webhook"] != nil:
		return true // the server's copy has no webhook to patch
	case r.Kind == kube.CRDs:
		return r.Verb != kube.Create && r.Verb != kube.Update && r.Verb != kube.Patch || terminating(r.Before)
	}
	return r.Served.Custom() && terminating(m.View.Get(kube.CRDs, "", r.Served.Definition))
}

func terminating(object kube.Object) bool {
	return object != nil && object.GetDeletionTimestamp() != nil
}

func (m *mirror) prepare(r *backend.Request) error {
	if r.Before == nil && r.Name != "" && r.Kind != kube.Pods.GroupKind {
		// The server makes some objects for itself, such as its default roles.
		if err := m.erase(r.Served, r.Namespace, r.Name); err != nil {
			return err
		}
	}
	return m.settle(r)
}

// ask sends a request, and returns what it changed.
func (m *mirror) ask(r *backend.Request) ([]kube.Change, error) {
	var touched []kube.Object
	if r.Verb == kube.Evict && r.Before != nil {
		touched = m.View.Selecting(kube.Budgets.GroupKind, r.Namespace, r.Before.GetLabels())
	}
	answer, err := m.send(r)
	if err != nil {
		// An eviction that fails on a precondition has spent its budget and marked its pod. Here a refusal changes nothing.
		if apierrors.IsConflict(err) && r.Verb == kube.Evict {
			for _, object := range append(touched, r.Before) {
				if err := m.put(object); err != nil {
					return nil, err
				}
			}
		}
		return nil, err
	}
	var changes []kube.Change
	for _, old := range append(touched, r.Before) {
		change, err := m.outcome(r, old, answer)
		if err != nil {
			return nil, err
		}
		if !same(change.Old, change.New) {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// outcome finds what became of one object, and brings the server into line
// with that. Old is nil if the request created it.
func (m *mirror) outcome(r *backend.Request, old kube.Object, answer *answer) (change kube.Change, err error) {
	change = kube.Change{Kind: r.Kind, Old: old}
	kind, body := r.Served, answer.body
	// These answers do not show whether the object is still there.
	indirect := r.Verb == kube.Delete || r.Verb == kube.Evict || r.Verb == kube.Bind
	if indirect || terminating(old) {
		if change.Kind = kube.KindOf(old); change.Kind != r.Kind {
			kind = m.Kinds.Versions(change.Kind)[0]
		}
		if body, err = m.call(http.MethodGet, pathOf(kind, old.GetNamespace(), old.GetName()), "", nil); apierrors.IsNotFound(err) {
			delete(m.versions, kube.KeyOf(old))
			return change, nil
		} else if err != nil {
			return change, fmt.Errorf("read back %s: %w", kube.KeyOf(old), err)
		}
	}
	if change.New, err = decode(r, kind, body, answer.sent); err != nil {
		return change, err
	}
	if !answer.rehearsed {
		m.versions[kube.KeyOf(change.New)] = change.New.GetResourceVersion()
	}
	if err := m.restamp(r, change, answer); err != nil {
		return change, err
	}
	if (old == nil || indirect || restamped[r.Kind]) && !same(old, change.New) {
		err = m.put(change.New)
	}
	return change, err
}

func same(a, b kube.Object) bool {
	return a != nil && b != nil && objects.SameMetadata(a, b) && objects.SameBody(a, b)
}
