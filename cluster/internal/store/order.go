package store

import "slices"

// order has all of a table's rows, and sorts them only when they are read. To
// keep them sorted would make each new pod move all the others.
type order struct {
	sorted, added []*row
	// removed counts the rows in both that have lost their object.
	removed int
}

func (o *order) add(added *row) { o.added = append(o.added, added) }

func (o *order) noteRemoval() {
	if o.removed++; 2*o.removed > len(o.sorted)+len(o.added) {
		o.sweep()
	}
}

func (o *order) sweep() {
	gone := func(each *row) bool { return each.object == nil }
	o.sorted, o.added, o.removed = slices.DeleteFunc(o.sorted, gone), slices.DeleteFunc(o.added, gone), 0
}

// rows is valid until the table next changes.
func (o *order) rows() []*row {
	if o.removed > 0 {
		o.sweep()
	}
	slices.SortFunc(o.added, compareRows)
	// Merging from the back moves each row once.
	unmoved := len(o.sorted)
	o.sorted = append(o.sorted, o.added...)
	for i, added := range slices.Backward(o.added) {
		at, _ := slices.BinarySearchFunc(o.sorted[:unmoved], added, compareRows)
		copy(o.sorted[at+i+1:], o.sorted[at:unmoved])
		o.sorted[at+i], unmoved = added, at
	}
	o.added = nil
	return o.sorted
}
