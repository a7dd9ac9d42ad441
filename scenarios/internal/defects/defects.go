// Package defects puts known bugs back, each as a faulty implementation of a
// seam or as a rewrite of the input.
package defects

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/internal/seams"
)

// Defect is one known bug.
type Defect struct {
	Name    string
	Summary string
	// Report is the public report of the bug, if it has one.
	Report string
	// Install replaces seams. It may be nil.
	Install func(*seams.Seams)
	// Rewrite changes manifests. It is given all of a run's input and one
	// object of it, which it must not change, and returns what to use in its
	// place: that object, a changed copy, or nil for nothing. It may be nil.
	Rewrite func(input []*unstructured.Unstructured, object *unstructured.Unstructured) *unstructured.Unstructured
}

var all []Defect

// register is called by each file of this package for its defects.
func register(defects ...Defect) bool {
	all = append(all, defects...)
	slices.SortFunc(all, func(a, b Defect) int { return strings.Compare(a.Name, b.Name) })
	return true
}

// All lists the defects by name.
func All() []Defect { return slices.Clone(all) }

// Find returns the defect of that name.
func Find(name string) (Defect, error) {
	for _, defect := range all {
		if defect.Name == name {
			return defect, nil
		}
	}
	return Defect{}, fmt.Errorf("unknown defect %q: `upsim list` shows the known ones", name)
}
