// Package memo keeps what is costly to compile, so that all the seeds of a process share it.
package memo

import (
	"sync"

	"k8s.io/utils/lru"
)

// size bounds the memory of a long campaign, and is more than a release needs.
const size = 4096

// Table holds the values that were last asked for. The zero value is ready, and safe for concurrent use.
type Table[K comparable, V any] struct {
	lock   sync.Mutex
	values *lru.Cache
}

// Get returns a key's value, which build makes if the table lacks it.
func (t *Table[K, V]) Get(key K, build func() V) V {
	t.lock.Lock()
	if t.values == nil {
		t.values = lru.New(size)
	}
	value, found := t.values.Get(key)
	if !found {
		value = sync.OnceValue(build)
		t.values.Add(key, value)
	}
	t.lock.Unlock()
	return value.(func() V)()
}
