package orchestrator

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// memory holds the live objects that a task found needing no write, until the
// watch says that they have changed. Such a task sends no request and takes no
// time, which is what makes hours of passes over a large release cheap.
type memory struct {
	// byManifest goes by content, which releases may share.
	byManifest map[*unstructured.Unstructured]*sighting
	byKey      map[sim.Key]*sighting
	// drifted is set when a sighting stops being valid.
	drifted bool
	// written is the resource version of the process's last write to each object.
	written map[sim.Key]string
	futile  merge.Memory
	owner   types.UID
}

// sighting is a live object as one manifest's task last saw it.
type sighting struct {
	valid bool
	// drift is the write that made it invalid, if that was someone else's.
	drift sim.EventID
	live  runtime.Object
	// These are for an operator. merged is false if it was only looked at.
	merged   bool
	operator api.ClusterOperatorStatus
}

func newMemory() memory {
	return memory{byManifest: map[*unstructured.Unstructured]*sighting{}, byKey: map[sim.Key]*sighting{}, written: map[sim.Key]string{}}
}

// liveKey is the key under which the watch names a manifest's object. The manifest's
// own can differ in its namespace.
func liveKey(m *payload.Manifest, live runtime.Object) sim.Key {
	key := m.Key
	key.Namespace = live.(metav1.Object).GetNamespace()
	return key
}

// slot is the one place for all sightings of a task's object. The task keeps it, since every pass asks.
func (m *memory) slot(t *task) *sighting {
	if t.sighting == nil {
		if m.byManifest[t.Object] == nil {
			m.byManifest[t.Object] = &sighting{}
		}
		t.sighting = m.byManifest[t.Object]
	}
	return t.sighting
}

// recall returns nil unless the object is still as the task saw it.
func (m *memory) recall(t *task) *sighting {
	if known := m.slot(t); known.valid {
		return known
	}
	return nil
}

// driftOf returns the write that changed an object since its task saw it, or zero.
func (m *memory) driftOf(t *task) sim.EventID { return m.slot(t).drift }

func (m *memory) remember(t *task, live runtime.Object) *sighting {
	key, known := liveKey(t.Manifest, live), m.slot(t)
	m.forget(key)
	*known, m.byKey[key] = sighting{valid: true, live: live}, known
	return known
}

func (m *memory) forget(key sim.Key) {
	if known := m.byKey[key]; known != nil {
		*known = sighting{}
		delete(m.byKey, key)
	}
}

func (m *memory) forgetAll() {
	for _, known := range m.byManifest { // any order
		*known = sighting{}
	}
	clear(m.byKey)
	m.drifted = true
}

// ownedBy forgets all if the owner that manifests are given is a new one.
func (m *memory) ownedBy(owner types.UID) {
	if owner != m.owner {
		m.owner = owner
		m.forgetAll()
	}
}

// changed takes note of a write, and reports whether it is the first drift.
func (m *memory) changed(key sim.Key, write sim.EventID) bool {
	known := m.byKey[key]
	if known == nil {
		return false
	}
	*known = sighting{drift: write}
	first := !m.drifted
	m.drifted = true
	return first
}

func (m *memory) wrote(manifest *payload.Manifest, live runtime.Object) {
	key := liveKey(manifest, live)
	m.forget(key)
	m.written[key] = live.(metav1.Object).GetResourceVersion()
}

// behind reports whether an object is older than the process's last write to it.
// It could match a manifest that the stored one does not, after a rollback.
func (m *memory) behind(manifest *payload.Manifest, live runtime.Object) bool {
	written, ok := m.written[liveKey(manifest, live)]
	return ok && older(live.(metav1.Object).GetResourceVersion(), written)
}
