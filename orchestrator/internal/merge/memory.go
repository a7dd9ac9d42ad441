package merge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/payload"
)

// Memory remembers the live objects on which a manifest has nothing to do,
// either because they match it or because writing it changed nothing: a field
// that the server fills in differs from the manifest for ever. The zero value
// works. A memory serves one cluster and one set of seams.
type Memory struct {
	records map[subject]record
}

// subject is all that decides what is wanted of an object.
type subject struct {
	manifest *payload.Manifest
	owner    types.UID
	proxy    Proxy
}

type record struct {
	uid     types.UID
	version string
	// futileOn is the object that a write left as it was, if there was a write.
	futileOn object
}

func (m *merger) subject() subject {
	s := subject{manifest: m.manifest, proxy: m.Proxy}
	if m.Owner != nil {
		s.owner = m.Owner.UID
	}
	return s
}

func (m *merger) recall() record {
	if m.Futile == nil {
		return record{}
	}
	return m.Futile.records[m.subject()]
}

func (m *merger) remember(live, futileOn object) {
	if m.Futile == nil || live.GetResourceVersion() == "" {
		return
	}
	if m.Futile.records == nil {
		m.Futile.records = map[subject]record{}
	}
	m.Futile.records[m.subject()] = record{live.GetUID(), live.GetResourceVersion(), futileOn}
}

// settled reports whether this very version is known to need nothing.
func (m *merger) settled(live object) bool {
	known := m.recall()
	return known.version != "" && known.version == live.GetResourceVersion() && known.uid == live.GetUID()
}

// futile reports whether only the status has moved since a write changed nothing.
func (m *merger) futile(live object) bool {
	before := m.recall().futileOn
	return before != nil && !slices.ContainsFunc(fieldpath.Paths(before, live), func(path string) bool {
		return path != "status" && !strings.HasPrefix(path, "status.") &&
			path != "metadata.resourceVersion" && !strings.HasPrefix(path, "metadata.managedFields")
	})
}
