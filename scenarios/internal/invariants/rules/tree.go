package rules

import (
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/fieldpath"
)

// tree and list are JSON.
type (
	tree = map[string]any
	list = []any
)

// treeOf returns the content of an object, which must not be changed.
func treeOf(object runtime.Object) tree {
	content, _ := convert.Object(object) // what was stored or loaded converts
	return content.Object
}

func at(value any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		parent, _ := value.(tree)
		value = parent[name]
	}
	return value
}

func entries(value any) list {
	all, _ := value.(list)
	return all
}

// cloned returns a shallow copy that is never nil.
func cloned(original tree) tree {
	if original == nil {
		return tree{}
	}
	return maps.Clone(original)
}

// with returns a copy of a tree in which a field is set, or left out if the value is nil.
func with(parent any, path string, value any) tree {
	name, rest, deeper := strings.Cut(path, ".")
	original, _ := parent.(tree)
	copied := cloned(original)
	if deeper {
		value = with(copied[name], rest, value)
	}
	if copied[name] = value; value == nil {
		delete(copied, name)
	}
	return copied
}

// each visits the trees at a path, and goes into the lists on the way.
func each(value any, path string, visit func(tree)) {
	switch value := value.(type) {
	case list:
		for _, entry := range value {
			each(entry, path, visit)
		}
	case tree:
		if name, rest, _ := strings.Cut(path, "."); name == "" {
			visit(value)
		} else {
			each(value[name], rest, visit)
		}
	}
}

// fill gives defaults to the trees at a path, in place.
func fill(value any, path string, defaults tree) {
	each(value, path, func(found tree) {
		for name, fallback := range defaults { // any order
			if found[name] == nil || found[name] == "" {
				found[name] = fallback
			}
		}
	})
}

// expectation is what an object should be.
type expectation struct {
	tree
	// typed is the same in the object's Go type, once that was needed.
	typed kube.Object
}

// differences compares an object with what it should be, in the object's own form.
func (e *expectation) differences(object kube.Object) []string {
	if _, untyped := object.(*unstructured.Unstructured); untyped {
		return fieldpath.Paths(object, e.tree)
	}
	if e.typed == nil {
		typed := reflect.New(reflect.TypeOf(object).Elem()).Interface().(kube.Object)
		if err := convert.Into(e.tree, typed); err != nil {
			return []string{err.Error()}
		}
		e.typed = typed
	}
	return fieldpath.Paths(object, e.typed)
}
