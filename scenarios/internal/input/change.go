package input

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/format"
)

// editor applies a list of changes to objects, and notices changes that fit none.
type editor struct {
	changes []format.Change
	used    []bool
	err     error
}

func newEditor(changes []format.Change) *editor {
	return &editor{changes: changes, used: make([]bool, len(changes))}
}

func (e *editor) concerns(object kube.Object) bool {
	return len(e.changes) > 0 && slices.ContainsFunc(e.changes, func(change format.Change) bool { return fits(change, object) })
}

// fits lets Kind/default/name stand for a manifest that leaves its namespace out.
func fits(c format.Change, object kube.Object) bool {
	key := kube.KeyOf(object)
	return strings.HasSuffix(c.Object, key.Name) &&
		(c.Object == key.String() || key.Namespace == "" && c.Object == key.Kind+"/default/"+key.Name)
}

// edit returns the object itself, a changed copy, or nil if it is removed.
func (e *editor) edit(object *unstructured.Unstructured) *unstructured.Unstructured {
	for i, change := range e.changes {
		if !fits(change, object) {
			continue
		}
		e.used[i] = true
		if change.Remove {
			return nil
		}
		edited, err := patched(object, change.Patch)
		if err != nil {
			e.err = fmt.Errorf("cannot patch %s: %w", change.Object, err)
			return object
		}
		object = edited
	}
	return object
}

func (e *editor) editAll(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return rewriteAll(objects, e.edit)
}

// finish reports a patch that failed, or a change that met no object.
func (e *editor) finish() error {
	if unused := slices.Index(e.used, false); e.err == nil && unused >= 0 {
		return fmt.Errorf("there is no %s to change", e.changes[unused].Object)
	}
	return e.err
}

type rewrite = func(*unstructured.Unstructured) *unstructured.Unstructured

func rewriteAll(objects []*unstructured.Unstructured, rewrite rewrite) []*unstructured.Unstructured {
	rewritten := make([]*unstructured.Unstructured, 0, len(objects))
	for _, object := range objects {
		if object = rewrite(object); object != nil {
			rewritten = append(rewritten, object)
		}
	}
	return rewritten
}

func patched(object *unstructured.Unstructured, patch json.RawMessage) (*unstructured.Unstructured, error) {
	document, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if typed, unknown := scheme.Scheme.New(object.GroupVersionKind()); unknown == nil {
		document, err = strategicpatch.StrategicMergePatch(document, patch, typed)
	} else {
		document, err = jsonpatch.MergePatch(document, patch)
	}
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	return result, result.UnmarshalJSON(document)
}

// withVersion replaces $VERSION in every string value, copying only what changes.
func withVersion(value any, version string) (result any, changed bool) {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "$VERSION") {
			return strings.ReplaceAll(value, "$VERSION", version), true
		}
	case []any:
		for i, item := range value {
			if replaced, differs := withVersion(item, version); differs {
				if !changed {
					value, changed = slices.Clone(value), true
				}
				value[i] = replaced
			}
		}
		return value, changed
	case map[string]any:
		for key, item := range value { // any order
			if replaced, differs := withVersion(item, version); differs {
				if !changed {
					value, changed = maps.Clone(value), true
				}
				value[key] = replaced
			}
		}
		return value, changed
	}
	return value, false
}
