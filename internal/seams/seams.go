// Package seams names the small decisions that a defect can replace. The owner
// of a set of decisions completes it with [Or] when it is constructed, and from
// then on calls them without a check.
package seams

import "reflect"

// Seams is every replaceable decision of a run. A nil function means the
// reference implementation.
type Seams struct {
	Merge   Merge
	Sync    Sync
	Drain   Drain
	Cluster Cluster
}

// Or returns the given decisions, with the reference in place of each nil one.
func Or[T Merge | Sync | Drain | Cluster](given, reference T) T {
	fields, defaults := reflect.ValueOf(&given).Elem(), reflect.ValueOf(reference)
	for i := range fields.NumField() {
		if fields.Field(i).IsNil() {
			fields.Field(i).Set(defaults.Field(i))
		}
	}
	return given
}
