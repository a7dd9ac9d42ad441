package input

import (
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// shareContent shares equal parts of two releases, to save memory. The first must
// not be in use yet. Comparisons skip what has one
// address, so no run goes through the megabytes of schemas that did not change.
func shareContent(release, earlier *payload.Release) {
	others := make(map[sim.Key]*payload.Manifest, len(earlier.Manifests))
	for _, m := range earlier.Manifests {
		others[m.Key] = m
	}
	for _, m := range release.Manifests {
		switch other := others[m.Key]; {
		case other == nil:
		case fieldpath.Equal(m.Object.Object, other.Object.Object):
			m.Object.Object, m.Typed = other.Object.Object, other.Typed
		default:
			m.Object.Object = sharing(m.Object.Object, other.Object.Object).(map[string]any)
		}
	}
}

// sharing returns a value that equals the first, made of earlier's parts where it can be.
func sharing(value, earlier any) any {
	if fieldpath.Equal(value, earlier) {
		return earlier
	}
	switch value := value.(type) {
	case map[string]any:
		if others, _ := earlier.(map[string]any); len(others) > 0 {
			shared := make(map[string]any, len(value))
			for key, part := range value { // any order
				shared[key] = sharing(part, others[key])
			}
			return shared
		}
	case []any:
		if others, _ := earlier.([]any); len(others) > 0 {
			shared := make([]any, len(value))
			for i, part := range value {
				shared[i] = sharing(part, others[min(i, len(others)-1)])
			}
			return shared
		}
	}
	return value
}
