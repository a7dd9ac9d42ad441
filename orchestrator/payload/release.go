// Package payload loads a release: the manifests that an update applies, in
// the order in which it applies them.
//
// [Load] reads three layouts. An unpacked OpenShift release image has the
// folders manifests and release-manifests. `oc adm release extract` writes the
// same files into one flat folder, with release-metadata among them. Any other
// file or folder holds plain manifests, as `helm template` and
// `kustomize build` print them. [New] builds a release in code.
//
// A release is immutable once loaded. Runs on several threads share it, and two
// releases may share the objects that they have in common, so copy an object
// before changing it.
package payload

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/sim"
)

// Release is what an update goes from or to.
type Release struct {
	// Version is empty for plain manifests.
	Version string
	// Image stands for the release image. It is made from the version and the
	// content, so an edited copy of a release is another release.
	Image string
	// Plain is true for manifests that came with no release-metadata.
	Plain bool
	// Hash is a digest of the manifests' content.
	Hash string
	// Manifests are in load order, without those that a load filter drops.
	Manifests []*Manifest
	// Warnings tell of what was repaired or left out while loading.
	Warnings []string
}

// Manifest is one object of a release.
type Manifest struct {
	// File is the name of the file, without the release's folder.
	File string
	// Line is where the object starts in the file, or 0 if it was built in code.
	Line int
	// Level and Component come from a file name that starts with
	// 0000_LEVEL_COMPONENT_, and are empty for any other. Plain manifests are
	// all of one level and component.
	Level, Component string
	// Key is the identity of Object.
	Key sim.Key
	// IgnoredNamespace is a namespace that the file gives to an object whose
	// kind has none. Key and Object are without it.
	IgnoredNamespace string
	// Object is in the current API version of its kind.
	Object *unstructured.Unstructured
	// Typed is Object as its client-go type, or nil for a kind that the
	// simulated cluster stores unstructured.
	Typed runtime.Object
}

// File is one file of a release that is built in code.
type File struct {
	// Name decides the order, and the level and component.
	Name string
	// Objects are the file's documents.
	Objects []*unstructured.Unstructured
}
