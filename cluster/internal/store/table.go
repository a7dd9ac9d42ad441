package store

import (
	"cmp"
	"strings"

	"github.com/upsim/upsim/cluster/kube"
)

type objectName struct{ namespace, name string }

// row is an object's place in a table. Indexes point to rows, so a write that
// keeps an object's index keys leaves them alone.
type row struct {
	objectName
	object kube.Object
}

// table holds the objects of one kind. Its indexes are built on first use.
type table struct {
	rows    map[objectName]*row
	order   order
	indexes []*index
}

func newTable() *table { return &table{rows: map[objectName]*row{}} }

func (t *table) get(namespace, name string) kube.Object {
	if found := t.rows[objectName{namespace, name}]; found != nil {
		return found.object
	}
	return nil
}

func (t *table) apply(change kube.Change) {
	latest := change.Latest()
	name := objectName{latest.GetNamespace(), latest.GetName()}
	changed := t.rows[name]
	if changed == nil {
		changed = &row{objectName: name}
		t.rows[name] = changed
		t.order.add(changed)
	}
	for _, index := range t.indexes {
		index.move(changed, changed.object, change.New)
	}
	changed.object = change.New
	if change.New == nil {
		delete(t.rows, name)
		t.order.noteRemoval()
	}
}

func (t *table) clone() *table {
	clone := newTable()
	for _, original := range t.order.rows() {
		copied := *original
		clone.rows[copied.objectName] = &copied
		clone.order.add(&copied)
	}
	return clone
}

func (t *table) bucket(by indexer, key indexKey) []*row { return t.index(by).buckets[key] }

func (t *table) index(by indexer) *index {
	for _, index := range t.indexes {
		if index.indexer == by {
			return index
		}
	}
	built := &index{indexer: by, buckets: map[indexKey][]*row{}}
	for _, each := range t.order.rows() {
		built.move(each, nil, each.object)
	}
	t.indexes = append(t.indexes, built)
	return built
}

func compareRows(a, b *row) int {
	if a.namespace != b.namespace {
		return cmp.Compare(a.namespace, b.namespace)
	}
	return strings.Compare(a.name, b.name)
}

func objectsOf(rows []*row) []kube.Object {
	if len(rows) == 0 {
		return nil
	}
	objects := make([]kube.Object, len(rows))
	for i, each := range rows {
		objects[i] = each.object
	}
	return objects
}
