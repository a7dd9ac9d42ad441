package generate

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// tree and list are JSON. Once drawn, a value is never changed in place.
type (
	tree = map[string]any
	list = []any
)

// shape describes the values that a field of a manifest can have. Nil stands
// for a field that is left out.
type shape interface {
	draw(source) any
	// edit returns a value that is a step away from old.
	edit(s source, old any) any
}

// oneOf is a choice between whole values.
type oneOf list

func (o oneOf) draw(s source) any { return pick(s, o...) }

func (o oneOf) edit(s source, _ any) any { return o.draw(s) }

// maybe is a field that is there once in 2^halvings manifests.
type maybe struct {
	shape
	halvings int
}

func often(inner shape) shape  { return maybe{inner, 1} }
func seldom(inner shape) shape { return maybe{inner, 3} }

func (m maybe) draw(s source) any {
	if !s.rarely(m.halvings) {
		return nil
	}
	return m.shape.draw(s)
}

func (m maybe) edit(s source, old any) any {
	switch {
	case old == nil:
		return m.shape.draw(s)
	case s.rarely(2):
		return nil
	default:
		return m.shape.edit(s, old)
	}
}

// record is an object with fields of their own shapes.
type record []field

// field has a fixed value, unless that is a shape.
type field struct {
	name  string
	value any
}

func (r record) draw(s source) any {
	drawn := make(tree, len(r))
	for _, each := range r {
		value := each.value
		if varying, ok := value.(shape); ok {
			value = varying.draw(s)
		}
		if value != nil {
			drawn[each.name] = value
		}
	}
	return drawn
}

// edit changes about a third of the fields that are there, and few of the others.
func (r record) edit(s source, old any) any {
	edited := maps.Clone(old.(tree))
	for _, each := range r {
		varying, ok := each.value.(shape)
		if !ok || !changes(s, varying, edited[each.name] != nil) {
			continue
		}
		if edited[each.name] = varying.edit(s, edited[each.name]); edited[each.name] == nil {
			delete(edited, each.name)
		}
	}
	return edited
}

func changes(s source, of shape, present bool) bool {
	switch of.(type) {
	case record, keyed:
		return true
	}
	return present && s.half() || s.rarely(4)
}

// keyed is a list whose entries are told apart by one field.
type keyed struct {
	key   string
	names []string
	entry record
	// fewest and most bound the length as first drawn. Edits keep the fewest.
	fewest, most int
}

func (k keyed) draw(s source) any {
	var entries list
	for range s.between(k.fewest, k.most) {
		entries = k.add(s, entries)
	}
	return orNil(entries)
}

func (k keyed) edit(s source, old any) any {
	previous, _ := old.(list)
	entries := make(list, len(previous))
	for i, entry := range previous {
		entries[i] = k.entry.edit(s, entry)
	}
	if len(entries) == 0 {
		if s.rarely(2) {
			entries = k.add(s, entries)
		}
		return orNil(entries)
	}
	at := s.between(0, len(entries)-1)
	switch pick(s, "keep", "keep", "keep", "add", "remove", "remove", "reorder", "rename") {
	case "add":
		entries = k.add(s, entries)
	case "remove":
		if len(entries) > k.fewest {
			entries = slices.Delete(entries, at, at+1)
		}
	case "reorder":
		slices.Reverse(entries)
	case "rename":
		if name, free := k.freeName(s, entries); free {
			entries[at] = with(entries[at], k.key, name)
		}
	}
	return orNil(entries)
}

func (k keyed) add(s source, entries list) list {
	name, free := k.freeName(s, entries)
	if !free {
		return entries
	}
	return slices.Insert(entries, s.between(0, len(entries)), any(with(k.entry.draw(s), k.key, name)))
}

func (k keyed) freeName(s source, entries list) (string, bool) {
	free := slices.DeleteFunc(slices.Clone(k.names), func(name string) bool {
		return slices.ContainsFunc(entries, func(entry any) bool { return entry.(tree)[k.key] == name })
	})
	if len(free) == 0 {
		return "", false
	}
	return pick(s, free...), true
}

func orNil(entries list) any {
	if len(entries) == 0 {
		return nil
	}
	return entries
}

// with returns a copy of an object with one field set, or left out if that is nil.
func with(object any, name string, value any) tree {
	copied := tree{}
	original, _ := object.(tree)
	maps.Copy(copied, original)
	if copied[name] = value; value == nil {
		delete(copied, name)
	}
	return copied
}

// withAt is like with, for a nested field.
func withAt(object any, value any, path ...string) tree {
	if len(path) > 1 {
		value = withAt(at(object, path[0]), value, path[1:]...)
	}
	return with(object, path[0], value)
}

func at(object any, path ...string) any {
	for _, name := range path {
		parent, _ := object.(tree)
		object = parent[name]
	}
	return object
}

func entriesAt(object any, path ...string) list {
	entries, _ := at(object, path...).(list)
	return entries
}

func numbers(values ...int64) oneOf {
	choices := make(oneOf, len(values))
	for i, value := range values {
		choices[i] = value
	}
	return choices
}

var either = oneOf{false, true}

func manifest(apiVersion, kind, namespace, name string, content tree) *unstructured.Unstructured {
	object := with(content, "apiVersion", apiVersion)
	metadata := with(content["metadata"], "name", name)
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	object["kind"], object["metadata"] = kind, metadata
	return &unstructured.Unstructured{Object: object}
}
