package fieldpath

import (
	"maps"
	"reflect"
	"sync"
	"unsafe"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Same compares typed values as the API server does: quantities by value, times
// to the second, and nil like empty. It does not enter what they share.
func Same[T any](a, b *T) bool { return SameValues(reflect.ValueOf(a), reflect.ValueOf(b)) }

// SameValues is [Same] for values of any kind. It is false if either is absent, or their types differ.
func SameValues(a, b reflect.Value) bool {
	switch {
	case !a.IsValid() || !b.IsValid() || a.Type() != b.Type():
		return false
	case a.CanAddr() && b.CanAddr():
		return comparerOf(a.Type()).same(unsafe.Pointer(a.UnsafeAddr()), unsafe.Pointer(b.UnsafeAddr()))
	case a.Kind() == reflect.Pointer:
		return a.IsNil() && b.IsNil() || SameValues(a.Elem(), b.Elem())
	case a.Kind() == reflect.Interface:
		return Equal(a.Interface(), b.Interface())
	}
	return SameValues(addressable(a), addressable(b))
}

func addressable(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	return copied
}

// comparer compares values of one type by their addresses. Most parts of two
// versions of an object have the very same bytes, so it looks at those first.
type comparer struct {
	size uintptr
	// deep is nil for a type whose bytes are all there is to it.
	deep func(a, b unsafe.Pointer) bool
}

func (c *comparer) same(a, b unsafe.Pointer) bool {
	return SameBytes(a, b, c.size) || c.deep != nil && c.deep(a, b)
}

// SameBytes reports whether the first size bytes at two addresses are the same.
func SameBytes(a, b unsafe.Pointer, size uintptr) bool {
	return unsafe.String((*byte)(a), size) == unsafe.String((*byte)(b), size)
}

// comparers holds a *comparer for each type.
var comparers sync.Map

func comparerOf(t reflect.Type) *comparer {
	known, found := comparers.Load(t)
	if !found {
		known, _ = comparers.LoadOrStore(t, begunComparers{}.of(t))
	}
	return known.(*comparer)
}

// begunComparers lets a type contain itself.
type begunComparers map[reflect.Type]*comparer

func (begun begunComparers) of(t reflect.Type) *comparer {
	if begun[t] == nil {
		c := &comparer{size: t.Size()}
		begun[t] = c
		c.deep = begun.deep(t)
	}
	return begun[t]
}

func as[T any](same func(a, b T) bool) func(a, b unsafe.Pointer) bool {
	return func(a, b unsafe.Pointer) bool { return same(*(*T)(a), *(*T)(b)) }
}

func (begun begunComparers) deep(t reflect.Type) func(a, b unsafe.Pointer) bool {
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		return as(resource.Quantity.Equal)
	case reflect.TypeFor[metav1.Time]():
		return as(func(a, b metav1.Time) bool { return a.Unix() == b.Unix() })
	case reflect.TypeFor[map[string]string]():
		return as(maps.Equal[map[string]string, map[string]string])
	case reflect.TypeFor[map[string]any]():
		return as(equalMaps)
	}
	switch t.Kind() {
	case reflect.String:
		return as(func(a, b string) bool { return a == b })
	case reflect.Pointer:
		target := begun.of(t.Elem())
		return as(func(a, b unsafe.Pointer) bool { return a != nil && b != nil && target.same(a, b) })
	case reflect.Struct:
		return begun.fields(t)
	case reflect.Slice:
		return begun.of(t.Elem()).sameItems
	case reflect.Map:
		return func(a, b unsafe.Pointer) bool {
			return sameEntries(reflect.NewAt(t, a).Elem(), reflect.NewAt(t, b).Elem())
		}
	case reflect.Interface, reflect.Array:
		return func(a, b unsafe.Pointer) bool {
			return Equal(reflect.NewAt(t, a).Elem().Interface(), reflect.NewAt(t, b).Elem().Interface())
		}
	}
	return nil
}

func (begun begunComparers) fields(t reflect.Type) func(a, b unsafe.Pointer) bool {
	type part struct {
		*comparer
		offset uintptr
	}
	var parts []part
	for field := range t.Fields() {
		parts = append(parts, part{begun.of(field.Type), field.Offset})
	}
	return func(a, b unsafe.Pointer) bool {
		for _, p := range parts {
			if !p.same(unsafe.Add(a, p.offset), unsafe.Add(b, p.offset)) {
				return false
			}
		}
		return true
	}
}

// sameItems compares two slices of the comparer's type.
func (c *comparer) sameItems(a, b unsafe.Pointer) bool {
	// Every slice has the same header, so these have the right lengths.
	x, y := *(*[]byte)(a), *(*[]byte)(b)
	if len(x) != len(y) {
		return false
	}
	a, b = unsafe.Pointer(unsafe.SliceData(x)), unsafe.Pointer(unsafe.SliceData(y))
	size := uintptr(len(x)) * c.size
	if SameBytes(a, b, size) {
		return true
	}
	for at := uintptr(0); at < size; at += c.size {
		if !c.same(unsafe.Add(a, at), unsafe.Add(b, at)) {
			return false
		}
	}
	return true
}

func sameEntries(a, b reflect.Value) bool {
	if a.Len() != b.Len() {
		return false
	}
	for entry := a.MapRange(); entry.Next(); {
		if !SameValues(entry.Value(), b.MapIndex(entry.Key())) {
			return false
		}
	}
	return true
}
